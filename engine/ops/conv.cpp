// The grouped 1-D convolution op.
#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

void conv_gradient(Backward& node) {
  const kernels::ConvShape& shape = node.args<kernels::Conv>().shape;
  const Tensor lengths = node.input(1);
  node.add(0, kernels::ConvDataGradient{shape}, {node.dy(), lengths, node.input(2)});
  node.add(2, kernels::ConvWeightGradient{shape}, {node.input(0), lengths, node.dy()});
  node.add(3, kernels::SumRows{shape.rows * shape.out_positions(), shape.outputs}, {node.dy()});
}

}  // namespace

Tensor conv1d(Tensor x, Tensor weight, Tensor bias, const ConvOptions& options) {
  require(x.shape().size() == 3, "conv1d: the input must be [batch, positions, channels], not {}",
          to_string(x.shape()));
  require(weight.shape().size() == 3 && weight.size(1) * options.groups == x.size(2) &&
              weight.size(2) % options.groups == 0,
          "conv1d: the input {} does not fit the weight {} in {} groups", to_string(x.shape()),
          to_string(weight.shape()), options.groups);
  require(options.stride > 0 && options.dilation > 0 && options.padding >= 0,
          "conv1d: stride {} and dilation {} must be positive, and padding {} not negative",
          options.stride, options.dilation, options.padding);

  const Ragged ragged = info(x).ragged;
  const kernels::ConvShape shape{.rows = x.size(0),
                                 .positions = x.size(1),
                                 .inputs = x.size(2),
                                 .outputs = weight.size(2),
                                 .groups = options.groups,
                                 .kernel = weight.size(0),
                                 .stride = options.stride,
                                 .dilation = options.dilation,
                                 .padding = options.padding,
                                 .fill = options.fill,
                                 .extent = ragged.extent};
  require(shape.span() <= shape.positions + 2 * shape.padding,
          "conv1d: a kernel that spans {} positions does not fit the input {} with padding {}",
          shape.span(), to_string(x.shape()), shape.padding);
  const Tensor y =
      x.graph().value({.shape = {shape.rows, shape.out_positions(), shape.outputs},
                       .ragged = ragged ? Ragged{ragged.lengths, shape.out_extent()} : Ragged{}});
  x.graph().record(kernels::Conv{shape}, {x, lengths_of(x), weight, bias, {}, {}}, {y, {}, {}},
                   conv_gradient);
  return y;
}

}  // namespace covey::engine
