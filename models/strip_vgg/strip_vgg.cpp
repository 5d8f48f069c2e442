// A VGG (Simonyan and Zisserman 2015) for each row of an image. The rows are the groups of one
// convolution, so a layer is one op however many there are.
//
// The names are those of PyTorch's Sequential(Sequential(layers..., Flatten), Linear).
#include <covey/covey.h>
#include <covey/models.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/common/sizes.h"

namespace covey::models {
namespace strip_vgg_parts {
namespace {

constexpr int kStages = 5;
constexpr std::array<int, kStages> kChannels{64, 128, 256, 512, 512};

struct Variant {
  std::int64_t depth;
  std::array<int, kStages> convolutions;
};

constexpr std::array<Variant, 4> kVariants{{
    {11, {1, 1, 2, 2, 2}},
    {13, {2, 2, 2, 2, 2}},
    {16, {2, 2, 3, 3, 3}},
    {19, {2, 2, 4, 4, 4}},
}};

/// From [batch, 1, width, strips x channels] to [batch, strips x features].
Tensor branches(const Scope& scope, Tensor x, std::int64_t strips) {
  const Variant& variant =
      *std::ranges::find(kVariants, scope.setting("model.depth").integer(), &Variant::depth);
  int layer = 0;
  for (int stage = 0; stage < kStages; ++stage, ++layer) {
    for (int i = 0; i < variant.convolutions[stage]; ++i, layer += 3) {
      x = nn::conv2d(scope / std::to_string(layer), x,
                     {.channels = strips * widened(scope, kChannels[stage]),
                      .kernel = {1, 3},
                      .groups = strips,
                      .bias = false});
      x = relu(nn::batch_norm(scope / std::to_string(layer + 1), x));
    }
    if (x.size(2) > 1) x = max_pool(x, {.kernel = {1, 2}});
  }
  return flatten(x);
}

Tensor forward(const Scope& scope, Tensor x) {
  const std::int64_t batch = x.size(0);
  const std::int64_t strips = x.size(1);
  x = branches(scope / "0", reshape(transpose(x, 1), {batch, 1, x.size(2), -1}), strips);
  if (scope.setting("model.head").text() == "joined") {
    return nn::dense(scope / "1", x, scope.outputs());
  }
  x = nn::dense(scope / "1", x, {.units = strips * scope.outputs(), .groups = strips});
  const Tensor votes = reshape(x, {batch, strips, scope.outputs()});
  // A single output has no classes to vote on, so the strips give their mean.
  return scope.outputs() > 1 ? votes : mean_over_positions(votes);
}

/// The channels of each stage, over all strips; nothing if the weights are of another variant.
std::vector<std::int64_t> stage_channels(const Weights& weights, const Variant& variant) {
  std::vector<std::int64_t> channels;
  int layer = 0;
  for (int stage = 0; stage < kStages; ++stage, ++layer) {
    channels.push_back(size_in(weights, fmt::format("0.{}.weight", layer), 0));
    for (int i = 0; i < variant.convolutions[stage]; ++i, layer += 3) {
      if (size_in(weights, fmt::format("0.{}.weight", layer), 3) != 3) return {};
    }
  }
  return channels;
}

Settings settings_of(const Weights& weights) {
  for (const Variant& variant : kVariants) {
    const std::vector<std::int64_t> channels = stage_channels(weights, variant);
    if (channels.empty()) continue;
    // The second convolution reads one strip's share of what the first gives.
    const std::int64_t first_width =
        size_in(weights, variant.convolutions[0] == 1 ? "0.4.weight" : "0.3.weight", 1);
    if (first_width == 0 || first_width > std::ranges::min(channels)) return {};
    const std::int64_t strips = channels.front() / first_width;
    std::vector<Widened> widths(kStages);
    for (int stage = 0; stage < kStages; ++stage) {
      widths[stage] = {kChannels[stage], channels[stage] / strips};
    }
    return {{"model.depth", variant.depth},
            {"model.width", width_of(widths)},
            {"model.head", size_in(weights, "1.weight", 1) < channels.back() ? "voting" : "joined"},
            {"data.channels", size_in(weights, "0.0.weight", 1)},
            {"data.size", strips}};
  }
  return {};
}

std::vector<Key> keys() {
  std::vector<std::int64_t> depths(kVariants.size());
  std::ranges::transform(kVariants, depths.begin(), &Variant::depth);
  return {depth_key(16, depths, "Which VGG each strip has"),
          width_key(),
          {.name = "model.head",
           .type = Key::Type::text,
           .fallback = "joined",
           .words = {"joined", "voting"},
           .help = "One classifier on all the strips' features, or one for each strip"}};
}

constexpr const char* kPreset = R"(
[data]
flip = true

[optimizer]
name = "sgd"
lr = 0.1
momentum = 0.9
weight_decay = 1e-4
schedule = "cosine"
warmup = 0.1

[train]
batch = 128
epochs = 30
validations = 10
)";

}  // namespace
}  // namespace strip_vgg_parts

Model strip_vgg() {
  using namespace strip_vgg_parts;
  return {.name = "strip-vgg",
          .summary = "a VGG for each row of an image, as one grouped convolution for each layer",
          .task = Task::images,
          .keys = keys(),
          .preset = kPreset,
          .forward = forward,
          .settings_of = settings_of};
}

}  // namespace covey::models
