// ResNet's stem and stages, which other models build on.
#pragma once

#include <covey/model.h>

#include <cstdint>
#include <vector>

namespace covey::models::resnet_parts {

inline constexpr int kStages = 4;

/// model.depth, model.width and model.stem, with these fallbacks.
std::vector<Key> backbone_keys(std::int64_t depth, const char* kind_of_stem);

/// The features after the first so many stages.
Tensor backbone(const Scope& scope, Tensor x, int stages);

/// What weights that have at least so many stages tell of the network.
Settings backbone_settings(const Weights& weights, int stages);

}  // namespace covey::models::resnet_parts
