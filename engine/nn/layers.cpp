// The layers of covey/nn.h.
#include <covey/nn.h>

#include <cmath>
#include <vector>

#include "engine/ops/ops.h"

namespace covey::nn {
namespace {

using engine::require;

struct LayerParameters {
  Tensor weight;
  Tensor bias;
};

/// `shape` ends in the outputs.
template <class Options>
LayerParameters parameters(const Scope& scope, const Shape& shape, const Options& options) {
  require(options.l1 >= 0, "layer {}: l1 is {}, but cannot be negative", scope.path(), options.l1);
  const bool automatic = options.init.kind == Init::Kind::automatic;
  const std::int64_t inputs = element_count(shape) / shape.back();
  const Init usual = Init::uniform(1 / std::sqrt(static_cast<double>(inputs)));
  const Tensor weight =
      scope.parameter("weight", shape, {automatic ? usual : options.init, options.l1});
  if (!options.bias) return {weight, {}};
  return {weight, scope.parameter("bias", {shape.back()}, {automatic ? usual : Init::constant(0)})};
}

void check_groups(const Scope& scope, Tensor x, std::int64_t outputs, std::int64_t groups) {
  require(outputs > 0, "layer {}: it has {} outputs, but needs at least one", scope.path(),
          outputs);
  require(groups > 0 && x.size(-1) % groups == 0 && outputs % groups == 0,
          "layer {}: {} groups do not divide both the input {} and {} outputs", scope.path(),
          groups, to_string(x.shape()), outputs);
}

/// What tells one layer's random numbers from another's.
std::uint32_t stream_of(const Scope& scope) {
  return kernels::low_word(kernels::subkey(0, scope.path()));
}

}  // namespace

Tensor dense(const Scope& scope, Tensor x, const Dense& options) {
  require(x.shape().size() >= 2, "layer {}: the input must be [batch, ..., channels], not {}",
          scope.path(), to_string(x.shape()));
  check_groups(scope, x, options.units, options.groups);
  const auto [weight, bias] =
      parameters(scope, {x.size(-1) / options.groups, options.units}, options);
  return engine::dense(x, weight, bias, {.groups = options.groups});
}

Tensor dense(const Scope& scope, Tensor x, std::int64_t units) {
  return dense(scope, x, Dense{.units = units});
}

Tensor conv1d(const Scope& scope, Tensor x, const Conv1d& options) {
  check_groups(scope, x, options.channels, options.groups);
  require(options.kernel > 0, "layer {}: its kernel is {}, but must be at least 1", scope.path(),
          options.kernel);
  const auto [weight, bias] =
      parameters(scope, {options.kernel, x.size(-1) / options.groups, options.channels}, options);
  return engine::conv1d(x, weight, bias,
                        {.stride = options.stride,
                         .padding = options.padding,
                         .fill = options.fill,
                         .dilation = options.dilation,
                         .groups = options.groups});
}

Tensor conv2d(const Scope& scope, Tensor x, const Conv2d& options) {
  check_groups(scope, x, options.channels, options.groups);
  const Size2 kernel = options.kernel;
  require(engine::least(kernel) > 0, "layer {}: its kernel is {}, but must be at least 1x1",
          scope.path(), engine::in_words(kernel));
  const auto [weight, bias] = parameters(
      scope, {kernel.height, kernel.width, x.size(-1) / options.groups, options.channels}, options);
  const Size2 keeps_size{(kernel.height - 1) / 2 * options.dilation.height,
                         (kernel.width - 1) / 2 * options.dilation.width};
  return engine::conv2d(x, weight, bias,
                        {.stride = options.stride,
                         .padding = options.padding.value_or(keeps_size),
                         .dilation = options.dilation,
                         .groups = options.groups});
}

Tensor batch_norm(const Scope& scope, Tensor x, const BatchNorm& options) {
  require(x.shape().size() >= 2, "layer {}: the input must be [batch, ..., channels], not {}",
          scope.path(), to_string(x.shape()));
  require(options.momentum >= 0 && options.momentum <= 1 && options.epsilon > 0,
          "layer {}: momentum {} must be from 0 to 1, and epsilon {} above 0", scope.path(),
          options.momentum, options.epsilon);
  const Shape shape{x.size(-1)};
  require(!scope.training() || element_count(x.shape()) > shape.front(),
          "layer {}: batch norm cannot train on {}, which has one value for each channel; set "
          "train.batch to 2 or more",
          scope.path(), to_string(x.shape()));
  const Init first = options.init.kind == Init::Kind::automatic ? Init::constant(1) : options.init;
  engine::Graph& graph = x.graph();
  return engine::batch_norm(
      x,
      {.scale = scope.parameter("weight", shape, {first}),
       .shift = scope.parameter("bias", shape),
       .running_mean = graph.statistic((scope / "running_mean").path(), shape, 0),
       .running_variance = graph.statistic((scope / "running_var").path(), shape, 1)},
      options.momentum, options.epsilon);
}

Tensor boxes(const Scope& scope, Tensor x, std::int64_t anchors) {
  using kernels::PredictionField;
  // Boxes start near their anchors, and with the low objectness that nearly all will end with.
  constexpr double kFirstDeviation = 0.1;
  constexpr double kFirstObjectness = -3;
  require(anchors > 0, "layer {}: it has {} anchors, but needs at least one", scope.path(),
          anchors);
  const std::int64_t width = PredictionField::classes + scope.outputs();
  const Init small = Init::normal(kFirstDeviation / std::sqrt(static_cast<double>(x.size(-1))));
  std::vector<double> first_bias(width);
  first_bias[PredictionField::objectness] = kFirstObjectness;
  const Tensor weight = scope.parameter("weight", {1, 1, x.size(-1), anchors * width}, {small});
  const Tensor bias = scope.parameter("bias", {anchors * width}, {Init::repeating(first_bias)});
  engine::Graph& graph = x.graph();
  graph.give_name(engine::kAnchors, graph.statistic(engine::kAnchors, {2, anchors}, 1));
  const Tensor output = engine::conv2d(x, weight, bias);
  return reshape(output, {x.size(0), x.size(1), x.size(2), anchors, width});
}

Tensor noise(const Scope& scope, Tensor x, double deviation) {
  require(deviation >= 0, "noise {}: the deviation is {}, but cannot be negative", scope.path(),
          deviation);
  if (!scope.training()) return x;
  return engine::add_noise(x, x.graph().scalar(deviation), stream_of(scope));
}

Tensor dropout(const Scope& scope, Tensor x, double rate) {
  require(rate >= 0 && static_cast<float>(rate) < 1,
          "dropout {}: the rate is {}, but must be at least 0 and below 1", scope.path(), rate);
  if (!scope.training()) return x;

  engine::Graph& graph = x.graph();
  Tensor mask = graph.named(scope.path());
  if (!mask) {
    mask = engine::dropout_mask(x.shape(), graph.scalar(rate), stream_of(scope));
    graph.give_name(scope.path(), mask);
  }
  require(mask.shape() == x.shape(), "dropout {} is used on {} and on {}; give each its own scope",
          scope.path(), to_string(mask.shape()), to_string(x.shape()));
  return x * mask;
}

}  // namespace covey::nn
