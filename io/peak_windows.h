// Turns peaks into sequences, by cutting a window for each from the genome.
#pragma once

#include <span>
#include <vector>

#include "io/peaks.h"
#include "io/sequences.h"

namespace covey::io {

/// One result for each file, from one reading of the genome. No callback of `services` is absent.
std::vector<Sequences> cut_peak_windows(std::span<const Peaks> files,
                                        const SequenceOptions& options, const Services& services);

}  // namespace covey::io
