// The network that model.layers lists. Layers are named by their place in the unrolled list, as in
// PyTorch's Sequential.
#include <covey/covey.h>
#include <covey/models.h>
#include <fmt/core.h>

#include "models/common/sizes.h"
#include "models/sequential/layer.h"

namespace covey::models {
namespace sequential_parts {
namespace {

constexpr std::int64_t kMostLayers = 10'000;

struct PlacedLayer {
  Layer layer;
  int repeat = 0;
};

Layer layer_of(const Value& entry) {
  if (entry.is_text()) return parse_layer(entry.text());
  if (entry.is_list()) throw InputError("a block cannot hold another block");
  throw InputError(
      fmt::format("{} is no layer; a layer is text, such as \"dense(64)\"", to_string(entry)));
}

/// A list within the list is a block, which comes `depth` times.
std::vector<PlacedLayer> unroll(const Value& list, std::int64_t depth) {
  std::int64_t count = 0;
  for (const Value& entry : list.list())
    count += entry.is_list() ? depth * std::ssize(entry.list()) : 1;
  if (count > kMostLayers) {
    throw InputError(fmt::format(
        "model.layers unrolls to {} layers, and the limit is {}; shorten it or lower model.depth",
        count, kMostLayers));
  }
  std::vector<PlacedLayer> layers;
  for (const Value& entry : list.list()) {
    if (entry.is_list()) {
      for (int repeat = 0; repeat < depth; ++repeat) {
        for (const Value& inner : entry.list()) layers.push_back({layer_of(inner), repeat});
      }
      continue;
    }
    layers.push_back({layer_of(entry)});
    if (layers.back().layer.arguments.contains("growth")) {
      throw InputError(fmt::format("\"{}\": growth needs a block, which is a list within the list",
                                   entry.text()));
    }
  }
  if (layers.empty()) throw InputError(R"(there are no layers; the least is ["flatten", "dense"])");
  return layers;
}

std::string check_layers(const Value& list) try {
  unroll(list, 1);
  return "";
} catch (const InputError& error) {
  return error.what();
}

[[noreturn]] void refuse(std::size_t place, const Layer& layer, std::string_view why) {
  // The engine's layers open their errors with their name, which this message has already.
  const std::string name = fmt::format("layer {}: ", place);
  if (why.starts_with(name)) why.remove_prefix(name.size());
  throw InputError(fmt::format("model.layers: layer {}, \"{}\": {}", place, layer.text, why));
}

Tensor forward(const Scope& scope, Tensor x) {
  const std::vector<PlacedLayer> layers =
      unroll(scope.setting("model.layers"), scope.setting("model.depth").integer());
  std::vector<Tensor> inputs;
  for (const auto& [layer, repeat] : layers) {
    try {
      const Tensor y =
          layer.type->record(layer, {scope / std::to_string(inputs.size()), x, repeat, inputs});
      inputs.push_back(x);
      x = y;
    } catch (const InputError& error) {
      refuse(inputs.size(), layer, error.what());
    }
  }
  if (x.shape().size() > 2) {
    refuse(
        layers.size() - 1, layers.back().layer,
        fmt::format(
            R"(it is the last and gives {}, but the data needs {}; end with "flatten" and "dense")",
            to_string(x.shape()), to_string(Shape{x.size(0), scope.outputs()})));
  }
  return x;
}

std::vector<Key> keys() {
  return {{.name = "model.layers",
           .type = Key::Type::list,
           .fallback = Value::List{"flatten", Value::List{"dense(128)", "relu"}, "dense"},
           .help = "In order. A list within the list is a block; a bare dense gives the outputs",
           .check = check_layers},
          {.name = "model.depth",
           .type = Key::Type::integer,
           .fallback = 1,
           .min = 1,
           .max = 1000,
           .help = "How many times each block of model.layers comes"},
          width_key()};
}

constexpr const char* kPreset = R"(
[optimizer]
name = "adamw"
lr = 3e-3
weight_decay = 0.01
schedule = "cosine"

[train]
batch = 32
epochs = 30
validations = 10
)";

}  // namespace
}  // namespace sequential_parts

Model sequential() {
  using namespace sequential_parts;
  return {.name = "sequential",
          .summary = "the layers that model.layers lists, for images, sequences or tables",
          .task = Task::any,
          .keys = keys(),
          .preset = kPreset,
          .forward = forward};
}

}  // namespace covey::models
