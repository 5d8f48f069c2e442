// DnCNN (Zhang, Zuo, Chen, Meng and Zhang 2017), which predicts an image's noise and removes it.
//
// The names are those of a PyTorch Sequential called dncnn, in which the ReLUs count too.
#include <covey/covey.h>
#include <covey/models.h>

#include <cmath>

#include "models/common/sizes.h"

namespace covey::models {
namespace dncnn_parts {
namespace {

constexpr int kChannels = 64;

/// Small scales start the network near the identity, which is most of a denoiser.
constexpr double kFirstScale = 0.025;

std::string layer(std::int64_t index) { return "dncnn." + std::to_string(index); }

/// He's initialisation, by the fan in.
Tensor conv(const Scope& scope, Tensor x, std::int64_t channels) {
  const Init init = Init::normal(std::sqrt(2.0 / (9 * x.size(-1))));
  return nn::conv2d(scope, x, {.channels = channels, .kernel = 3, .bias = false, .init = init});
}

Tensor forward(const Scope& scope, Tensor noisy) {
  const std::int64_t channels = widened(scope, kChannels);
  const std::int64_t last = 3 * scope.setting("model.depth").integer() - 4;
  Tensor x = relu(conv(scope / layer(0), noisy, channels));
  for (std::int64_t i = 2; i < last; i += 3) {
    x = conv(scope / layer(i), x, channels);
    x = relu(nn::batch_norm(scope / layer(i + 1), x, {.init = Init::constant(kFirstScale)}));
  }
  return noisy - conv(scope / layer(last), x, noisy.size(-1));
}

Settings settings_of(const Weights& weights) {
  std::int64_t depth = 1;
  while (weights.contains(layer(3 * depth - 1) + ".weight")) ++depth;
  const std::string first = layer(0) + ".weight";
  if (depth == 1 || size_in(weights, first, 1) == 0) return {};
  return {{"model.depth", depth},
          {"model.width", width_of({{kChannels, size_in(weights, first, 0)}})},
          {"data.channels", size_in(weights, first, 1)}};
}

// The released recipe is 50 passes over 238,400 patches, with the rate dropped after 30. The length
// is in steps because patches are drawn afresh, so that few images need as many steps as many do.
constexpr const char* kPreset = R"(
[data]
noise = 25
patch = 40
flip = true
rotate = true

[optimizer]
name = "adam"
lr = 1e-3
schedule = "step"
drop_every = 0.6
drop_factor = 0.1

[train]
batch = 128
steps = 93000
validations = 10
)";

}  // namespace
}  // namespace dncnn_parts

Model dncnn() {
  using namespace dncnn_parts;
  return {.name = "dncnn",
          .summary = "a convolutional network that removes noise from images (Zhang et al. 2017)",
          .task = Task::denoising,
          .keys = {{.name = "model.depth",
                    .type = Key::Type::integer,
                    .fallback = 17,
                    .min = 2,
                    .max = 1000,
                    .help = "Convolutions"},
                   width_key()},
          .preset = kPreset,
          .forward = forward,
          .settings_of = settings_of};
}

}  // namespace covey::models
