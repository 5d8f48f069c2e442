// A small image classifier, as a preset of sequential.
#include <covey/models.h>

#include <cmath>

#include "models/common/sizes.h"

namespace covey::models {
namespace convnet_parts {
namespace {

constexpr const char* kPreset = R"toml(
[model]
layers = [
  ["conv(16, bias=false, growth=2)", "batch_norm", "relu", "max_pool(2)"],
  "flatten", "dense(64)", "relu", "dense",
]
depth = 2

[optimizer]
name = "adamw"
lr = 3e-3
weight_decay = 0.1
schedule = "cosine"
warmup = 0.02

[train]
batch = 64
epochs = 12
validations = 10
)toml";

/// Recognises weights of the preset's own layers, and takes their images for square.
Settings settings_of(const Weights& weights) {
  const auto size = [&](std::size_t layer, std::size_t axis) {
    return size_in(weights, std::to_string(layer) + ".weight", axis);
  };
  constexpr std::size_t kMostBlocks = 16;
  std::vector<Widened> widths;
  while (widths.size() < kMostBlocks && size(4 * widths.size(), 3) == 3) {
    widths.push_back({16 << widths.size(), size(4 * widths.size(), 0)});
  }
  const std::size_t depth = widths.size();
  const std::size_t hidden = 4 * depth + 1;
  if (depth == 0 || widths.back().found == 0 || size(hidden, 1) == 0) return {};
  const std::int64_t side = std::llround(std::sqrt(size(hidden, 1) / widths.back().found));
  widths.push_back({64, size(hidden, 0)});
  return {{"model.depth", depth},
          {"model.width", width_of(widths)},
          {"data.channels", size(0, 1)},
          {"data.size", side << depth}};
}

}  // namespace
}  // namespace convnet_parts

Model convnet() {
  using namespace convnet_parts;
  Model model = sequential();
  model.name = "convnet";
  model.summary = "two convolutions and two dense layers, for small images";
  model.task = Task::images;
  model.preset = kPreset;
  model.settings_of = settings_of;
  return model;
}

}  // namespace covey::models
