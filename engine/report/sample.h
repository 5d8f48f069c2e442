// Some rows of a data set, and the networks to run on them.
#pragma once

#include <span>
#include <vector>

#include "engine/predict/scorer.h"

namespace covey::engine {

/// At most so many of the rows, in their order. They are drawn at random, since files are often
/// sorted by class, but are the same each time.
std::vector<std::int32_t> draw_rows(std::span<const std::int32_t> rows, Index most);

/// Those rows alone, with their names, partners and boxes, but no targets.
/// Images are shared, not copied.
Dataset select_rows(const Dataset& data, std::span<const std::int32_t> rows);

/// One network, or an ensemble.
struct Blend {
  const Scorer& scorer;
  std::vector<Network> networks;
  std::vector<double> shares;
};

}  // namespace covey::engine
