// A small network and an optimizer, drawn from a seed.
#pragma once

#include <cstdint>
#include <string>

#include "rig.h"

namespace covey::engine {

struct RandomGraph {
  std::string text;       ///< A line for each layer, with its options and its shape.
  Index longest_sum = 1;  ///< No sum of the step has more terms.
};

/// Records a whole training step on an empty rig. A seed gives the same network, fused or not.
RandomGraph record_random_step(Rig& rig, std::uint64_t seed, bool fused);

}  // namespace covey::engine
