// Arithmetic on a motif's [width, 4] matrix of probabilities.
#pragma once

#include <covey/shape.h>

#include <string>
#include <string_view>

namespace covey::engine {

/// From [width, 4] counts of bases, without the flanks that say little. If no position says more,
/// nothing is left.
Array trimmed_probabilities(const Array& counts);

/// The cosine of the two matrices less 1/4, at their best offset. With `either_strand`, the reverse
/// complement is tried too.
double motif_similarity(const Array& a, const Array& b, bool either_strand);

/// In IUPAC letters. `alphabet` is "ACGT" or "ACGU".
std::string consensus_of(const Array& probabilities, std::string_view alphabet);

}  // namespace covey::engine
