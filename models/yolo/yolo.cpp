// YOLOv2 (Redmon and Farhadi 2017) on the first three stages of a ResNet.
#include <covey/covey.h>
#include <covey/models.h>

#include <string>
#include <vector>

#include "models/common/sizes.h"
#include "models/resnet/backbone.h"

namespace covey::models {
namespace yolo_parts {
namespace {

/// After these, a cell of the grid is 16 pixels.
constexpr int kKeptStages = 3;

/// The head's layers are numbered as in an nn.Sequential, where 2 and 5 are the ReLUs.
Tensor forward(const Scope& scope, Tensor x) {
  x = resnet_parts::backbone(scope, x, kKeptStages);
  const nn::Conv2d same_width{.channels = x.size(-1), .bias = false};
  x = relu(nn::batch_norm(scope / "head.1", nn::conv2d(scope / "head.0", x, same_width)));
  x = relu(nn::batch_norm(scope / "head.4", nn::conv2d(scope / "head.3", x, same_width)));
  return nn::boxes(scope / "head.6", x, scope.setting("model.anchors").integer());
}

Settings settings_of(const Weights& weights) {
  Settings settings = resnet_parts::backbone_settings(weights, kKeptStages);
  if (const std::int64_t anchors = size_in(weights, "anchors", 0); anchors > 0)
    settings["model.anchors"] = anchors;
  return settings;
}

std::vector<Key> keys() {
  std::vector<Key> result = resnet_parts::backbone_keys(50, "imagenet");
  result.push_back({.name = "model.anchors",
                    .type = Key::Type::integer,
                    .fallback = 7,
                    .min = 1,
                    .max = 64,
                    .help = "Boxes that each cell predicts; their sizes come from the data"});
  return result;
}

/// It validates at the end alone: on a few images, luck would often pick a half-trained network.
constexpr const char* kPreset = R"(
[data]
flip = true
jitter = 0.2
color = 0.25

[optimizer]
name = "adamw"
lr = 1e-3
beta2 = 0.99
weight_decay = 0.01
schedule = "cosine"
warmup = 0.1

[train]
batch = 8
epochs = 30
validations = 1

[sweep]
metric = "map50"
)";

}  // namespace
}  // namespace yolo_parts

Model yolo() {
  using namespace yolo_parts;
  return {.name = "yolo",
          .summary = "YOLOv2 on a ResNet, which finds boxes (Redmon and Farhadi 2017)",
          .task = Task::detection,
          .keys = keys(),
          .preset = kPreset,
          .forward = forward,
          .settings_of = settings_of,
          .backbone = {.name = "resnet",
                       .unused = {"layer4", "fc"},
                       .added = "head",
                       .source = "model.safetensors of timm/resnet50.a1_in1k or "
                                 "timm/resnet18.a1_in1k on huggingface.co"}};
}

}  // namespace covey::models
