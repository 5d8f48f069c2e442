// ResNet (He, Zhang, Ren and Sun 2016), with torchvision's structure, names and first weights.
#include <covey/covey.h>
#include <covey/models.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "models/common/sizes.h"
#include "models/resnet/backbone.h"

namespace covey::models {
namespace resnet_parts {
namespace {

/// He's initialisation, by the fan out.
Tensor conv(const Scope& scope, Tensor x, std::int64_t channels, int kernel, int stride = 1) {
  return nn::conv2d(scope, x,
                    {.channels = channels,
                     .kernel = kernel,
                     .stride = stride,
                     .bias = false,
                     .init = Init::normal(std::sqrt(2.0 / (channels * kernel * kernel)))});
}

Tensor shortcut(const Scope& scope, Tensor x, std::int64_t channels, int stride) {
  if (stride == 1 && x.size(-1) == channels) return x;
  return nn::batch_norm(scope / "1", conv(scope / "0", x, channels, 1, stride));
}

// A block records its shortcut first, so that the sum can fuse into the layers just before it.

Tensor basic(const Scope& scope, Tensor x, std::int64_t channels, int stride) {
  const Tensor skip = shortcut(scope / "downsample", x, channels, stride);
  x = relu(nn::batch_norm(scope / "bn1", conv(scope / "conv1", x, channels, 3, stride)));
  return relu(nn::batch_norm(scope / "bn2", conv(scope / "conv2", x, channels, 3)) + skip);
}

Tensor bottleneck(const Scope& scope, Tensor x, std::int64_t channels, int stride) {
  const Tensor skip = shortcut(scope / "downsample", x, 4 * channels, stride);
  x = relu(nn::batch_norm(scope / "bn1", conv(scope / "conv1", x, channels, 1)));
  x = relu(nn::batch_norm(scope / "bn2", conv(scope / "conv2", x, channels, 3, stride)));
  return relu(nn::batch_norm(scope / "bn3", conv(scope / "conv3", x, 4 * channels, 1)) + skip);
}

struct Variant {
  std::int64_t depth;
  decltype(&basic) block;
  std::array<int, kStages> blocks;
};

constexpr std::array<Variant, 5> kVariants{{
    {18, basic, {2, 2, 2, 2}},
    {34, basic, {3, 4, 6, 3}},
    {50, bottleneck, {3, 4, 6, 3}},
    {101, bottleneck, {3, 4, 23, 3}},
    {152, bottleneck, {3, 8, 36, 3}},
}};

Tensor stem(const Scope& scope, Tensor x) {
  const std::string& kind = scope.setting("model.stem").text();
  const std::int64_t channels = widened(scope, 64);
  if (kind == "small" || (kind == "auto" && std::max(x.size(1), x.size(2)) <= 64)) {
    return relu(nn::batch_norm(scope / "bn1", conv(scope / "conv1", x, channels, 3)));
  }
  x = relu(nn::batch_norm(scope / "bn1", conv(scope / "conv1", x, channels, 7, 2)));
  return max_pool(x, {.kernel = 3, .stride = 2, .padding = 1});
}

}  // namespace

Tensor backbone(const Scope& scope, Tensor x, int stages) {
  const Variant& variant =
      *std::ranges::find(kVariants, scope.setting("model.depth").integer(), &Variant::depth);
  x = stem(scope, x);
  for (int stage = 0; stage < stages; ++stage) {
    for (int block = 0; block < variant.blocks[stage]; ++block) {
      x = variant.block(scope / fmt::format("layer{}.{}", stage + 1, block), x,
                        widened(scope, 64 << stage), stage > 0 && block == 0 ? 2 : 1);
    }
  }
  return x;
}

Settings backbone_settings(const Weights& weights, int stages) {
  const auto channels_of = [&](int stage, int block) {
    return size_in(weights, fmt::format("layer{}.{}.conv1.weight", stage + 1, block), 0);
  };
  std::array<int, kStages> blocks{};
  std::vector<Widened> widths;
  for (int stage = 0; stage < stages; ++stage) {
    while (channels_of(stage, blocks[stage]) > 0) ++blocks[stage];
    widths.push_back({64 << stage, channels_of(stage, 0)});
  }
  const auto block = weights.contains("layer1.0.conv3.weight") ? bottleneck : basic;
  const auto variant = std::ranges::find_if(kVariants, [&](const Variant& each) {
    return each.block == block &&
           std::equal(blocks.begin(), blocks.begin() + stages, each.blocks.begin());
  });
  const std::int64_t channels = size_in(weights, "conv1.weight", 1);
  if (variant == kVariants.end() || channels == 0) return {};

  const bool small = size_in(weights, "conv1.weight", 2) == 3;
  Settings settings{{"model.depth", variant->depth},
                    {"model.width", width_of(widths)},
                    {"model.stem", small ? "small" : "imagenet"},
                    {"data.channels", channels},
                    {"data.size", small ? 32 : 224}};
  if (!small && channels == 3) {  // ImageNet's, on which such weights are nearly always trained.
    settings["data.mean"] = Value::List{0.485, 0.456, 0.406};
    settings["data.std"] = Value::List{0.229, 0.224, 0.225};
  }
  return settings;
}

std::vector<Key> backbone_keys(std::int64_t depth, const char* kind_of_stem) {
  std::vector<std::int64_t> depths(kVariants.size());
  std::ranges::transform(kVariants, depths.begin(), &Variant::depth);
  return {depth_key(depth, depths, "Layers"),
          width_key(),
          {.name = "model.stem",
           .type = Key::Type::text,
           .fallback = kind_of_stem,
           .words = {"auto", "small", "imagenet"},
           .help = "small is one 3x3 convolution, which auto takes for images of up to 64 pixels"}};
}

namespace {

Tensor forward(const Scope& scope, Tensor x) {
  return nn::dense(scope / "fc", mean_over_positions(backbone(scope, x, kStages)), scope.outputs());
}

Settings settings_of(const Weights& weights) { return backbone_settings(weights, kStages); }

constexpr const char* kPreset = R"(
[data]
flip = true
crop = 4

[optimizer]
name = "sgd"
lr = 0.05
momentum = 0.9
nesterov = true
weight_decay = 5e-4
schedule = "cosine"
warmup = 0.1

[train]
batch = 64
epochs = 30
validations = 10
)";

}  // namespace
}  // namespace resnet_parts

Model resnet() {
  using namespace resnet_parts;
  return {.name = "resnet",
          .summary = "residual networks of 18 to 152 layers, for images (He et al. 2016)",
          .task = Task::images,
          .keys = backbone_keys(18, "auto"),
          .preset = kPreset,
          .forward = forward,
          .settings_of = settings_of};
}

}  // namespace covey::models
