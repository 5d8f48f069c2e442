// What the image models share: model.depth and model.width, and reading both back from weights.
#pragma once

#include <covey/model.h>

#include <cstdint>
#include <string>
#include <vector>

namespace covey::models {

Key width_key();

/// model.depth for a model that exists at some depths only.
Key depth_key(std::int64_t fallback, std::vector<std::int64_t> depths, std::string help);

/// A published size times model.width: rounded, and at least 1.
std::int64_t widened(const Scope& scope, double published);

/// One layer's size in the published model, and in some weights.
struct Widened {
  std::int64_t published = 0;
  std::int64_t found = 0;
};

/// A model.width that rounds to all of these sizes; if none does, that of the last.
double width_of(const std::vector<Widened>& layers);

/// The size of a tensor's axis, or 0 if the weights have no such tensor or axis.
std::int64_t size_in(const Weights& weights, const std::string& name, std::size_t axis);

}  // namespace covey::models
