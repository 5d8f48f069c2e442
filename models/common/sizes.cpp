// Depths and widths.
#include "models/common/sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace covey::models {

Key width_key() {
  return {.name = "model.width",
          .fallback = 1.0,
          .min = 0.001,
          .max = 1000,
          .help = "Multiplies the channels or units of every hidden layer"};
}

Key depth_key(std::int64_t fallback, std::vector<std::int64_t> depths, std::string help) {
  const std::string choices =
      fmt::format("{} or {}", fmt::join(depths.begin(), depths.end() - 1, ", "), depths.back());
  return {.name = "model.depth",
          .type = Key::Type::integer,
          .fallback = fallback,
          .help = std::move(help) + ": " + choices,
          .check = [depths = std::move(depths), choices](const Value& depth) -> std::string {
            if (std::ranges::count(depths, depth.integer()) > 0) return "";
            return fmt::format("this model has no depth {}; choose {}", depth.integer(), choices);
          }};
}

std::int64_t widened(const Scope& scope, double published) {
  return std::max<std::int64_t>(std::llround(published * scope.setting("model.width").real()), 1);
}

double width_of(const std::vector<Widened>& layers) {
  // Each rounded size confines the width to [low, high).
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  for (const auto [published, found] : layers) {
    if (found > 1) low = std::max(low, (found - 0.5) / published);
    high = std::min(high, (found + 0.5) / published);
  }
  const double plain = static_cast<double>(layers.back().found) / layers.back().published;
  return low < high && (plain < low || plain >= high) ? (low + high) / 2 : plain;
}

std::int64_t size_in(const Weights& weights, const std::string& name, std::size_t axis) {
  const auto found = weights.find(name);
  return found == weights.end() || axis >= found->second.shape.size() ? 0
                                                                      : found->second.shape[axis];
}

}  // namespace covey::models
