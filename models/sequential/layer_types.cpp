// Every layer that model.layers can name: its arguments, and the ops that it records.
#include <covey/covey.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/common/sizes.h"
#include "models/sequential/layer.h"

namespace covey::models {
namespace {

double number(const Layer& layer, std::string_view name, double fallback = 0) {
  const auto found = layer.arguments.find(name);
  return found == layer.arguments.end() ? fallback : found->second.front();
}

std::int64_t count(const Layer& layer, std::string_view name) {
  return std::llround(number(layer, name, 1));
}

bool is_image(Tensor x) { return x.shape().size() == 4; }

/// Along a sequence, `width` alone counts.
Size2 window(const Layer& layer, Tensor x, std::string_view name, Size2 fallback) {
  const auto found = layer.arguments.find(name);
  if (found == layer.arguments.end()) return fallback;
  if (found->second.size() > 1 && !is_image(x)) {
    throw InputError(fmt::format("{} has two sizes, but a sequence has one axis; give one", name));
  }
  return {std::llround(found->second.front()), std::llround(found->second.back())};
}

Tensor with_positions(Tensor x) {
  if (x.shape().size() == 3 || is_image(x)) return x;
  throw InputError(
      fmt::format("it needs an image or a sequence, but its input is {}; after a flatten or a "
                  "global pool, and on a table, use dense",
                  to_string(x.shape())));
}

/// The layer's channels or units: grown, widened, and the same for each group. With no size it has
/// the task's outputs.
std::int64_t outputs(const Layer& layer, const LayerInput& in, std::string_view name) {
  if (!layer.arguments.contains(name)) return in.scope.outputs();
  const double size = number(layer, name) * std::pow(number(layer, "growth", 1), in.repeat);
  if (size > 1 << 24) {
    throw InputError(
        fmt::format("it has grown to {:.3g} {}; lower growth or model.depth", size, name));
  }
  const std::int64_t groups = count(layer, "groups");
  if (count(layer, name) % groups != 0) {
    throw InputError(
        fmt::format("{} groups do not divide its {} {}", groups, count(layer, name), name));
  }
  return groups * widened(in.scope, size / groups);
}

Tensor conv(const Layer& layer, const LayerInput& in) {
  const Tensor x = with_positions(in.x);
  const Size2 kernel = window(layer, x, "kernel", 3);
  const Size2 dilation = window(layer, x, "dilation", 1);
  const Size2 same{dilation.height * (kernel.height - 1) / 2,
                   dilation.width * (kernel.width - 1) / 2};
  const nn::Conv2d options{.channels = outputs(layer, in, "channels"),
                           .kernel = kernel,
                           .stride = window(layer, x, "stride", 1),
                           .padding = window(layer, x, "padding", same),
                           .dilation = dilation,
                           .groups = count(layer, "groups"),
                           .bias = count(layer, "bias") != 0};
  if (is_image(x)) return nn::conv2d(in.scope, x, options);
  return nn::conv1d(in.scope, x,
                    {.channels = options.channels,
                     .kernel = kernel.width,
                     .stride = options.stride.width,
                     .padding = options.padding->width,
                     .dilation = dilation.width,
                     .groups = options.groups,
                     .bias = options.bias});
}

Tensor dense(const Layer& layer, const LayerInput& in) {
  if (in.x.shape().size() != 2) {
    throw InputError(
        fmt::format(R"(it needs [batch, features], but its input is {}; put "flatten" )"
                    R"(or "global_mean_pool" before it)",
                    to_string(in.x.shape())));
  }
  return nn::dense(in.scope, in.x,
                   {.units = outputs(layer, in, "units"),
                    .groups = count(layer, "groups"),
                    .bias = count(layer, "bias") != 0});
}

Tensor batch_norm(const Layer& layer, const LayerInput& in) {
  const nn::BatchNorm usual;
  return nn::batch_norm(in.scope, in.x,
                        {.momentum = number(layer, "momentum", usual.momentum),
                         .epsilon = static_cast<float>(number(layer, "epsilon", usual.epsilon))});
}

template <Tensor (*pool)(Tensor, const Pool&)>
Tensor pooled(const Layer& layer, const LayerInput& in) {
  const Tensor x = with_positions(in.x);
  return pool(x, {.kernel = window(layer, x, "kernel", 2),
                  .stride = window(layer, x, "stride", 0),
                  .padding = window(layer, x, "padding", 0)});
}

template <Tensor (*pool)(Tensor)>
Tensor globally_pooled(const Layer&, const LayerInput& in) {
  return pool(with_positions(in.x));
}

template <Tensor (*op)(Tensor)>
Tensor applied(const Layer&, const LayerInput& in) {
  return op(in.x);
}

Tensor leaky(const Layer& layer, const LayerInput& in) {
  return leaky_relu(in.x, number(layer, "slope", 0.01));
}

Tensor dropout(const Layer& layer, const LayerInput& in) {
  return nn::dropout(in.scope, in.x, number(layer, "rate", 0.5));
}

Tensor noise(const Layer& layer, const LayerInput& in) {
  return nn::noise(in.scope, in.x, number(layer, "deviation"));
}

Tensor residual(const Layer& layer, const LayerInput& in) {
  const std::int64_t span = count(layer, "span");
  if (span > std::ssize(in.earlier)) {
    throw InputError(
        fmt::format("it spans {} layers, but follows only {}", span, in.earlier.size()));
  }
  const Tensor skip = in.earlier[in.earlier.size() - span];
  if (skip.shape() != in.x.shape()) {
    throw InputError(
        fmt::format("the layers that it spans turn {} into {}, but must keep the shape",
                    to_string(skip.shape()), to_string(in.x.shape())));
  }
  return in.x + skip;
}

}  // namespace

const std::vector<LayerType>& layer_types() {
  using Kind = LayerArgument::Kind;
  // clang-format off
  static const std::vector<LayerArgument> pool_arguments{
    {"kernel", Kind::window}, {"stride", Kind::window}, {"padding", Kind::margin}};
  static const std::vector<LayerType> types{
    {"conv", {{"channels", Kind::count}, {"kernel", Kind::window}, {"stride", Kind::window},
              {"padding", Kind::margin}, {"dilation", Kind::window}, {"groups", Kind::count},
              {"bias", Kind::flag}, {"growth", Kind::number}}, conv},
    {"dense", {{"units", Kind::count}, {"groups", Kind::count}, {"bias", Kind::flag},
               {"growth", Kind::number}}, dense, "linear"},
    {"batch_norm", {{"momentum", Kind::share}, {"epsilon", Kind::share}}, batch_norm, "bn"},
    {"relu", {}, applied<relu>},
    {"leaky_relu", {{"slope", Kind::number}}, leaky},
    {"sigmoid", {}, applied<sigmoid>},
    {"max_pool", pool_arguments, pooled<max_pool>},
    {"mean_pool", pool_arguments, pooled<mean_pool>, "avg_pool"},
    {"global_max_pool", {}, globally_pooled<max_over_positions>},
    {"global_mean_pool", {}, globally_pooled<mean_over_positions>, "global_avg_pool"},
    {"flatten", {}, applied<flatten>},
    {"dropout", {{"rate", Kind::share}}, dropout},
    {"noise", {{.name = "deviation", .kind = Kind::number, .required = true}}, noise},
    {"residual", {{.name = "span", .kind = Kind::count, .required = true}}, residual, "add"},
  };
  // clang-format on
  return types;
}

}  // namespace covey::models
