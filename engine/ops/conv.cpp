// The grouped convolution ops.
#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

/// A residual is fused only for prediction, and so needs no gradient.
void conv_gradient(Backward& node) {
  const auto& args = node.args<kernels::Conv>();
  const kernels::ConvShape& shape = args.shape;
  const Tensor lengths = node.input(1);
  Tensor dy = node.dy();
  if (const Tensor slope = node.input(5)) {
    dy = leak(dy, node.output(), slope);
  } else if (args.relu) {
    dy = binary(kernels::BinaryOp::relu_gradient, node.output(), dy);
  }
  node.add(2, kernels::ConvWeightGradient{shape}, {node.input(0), lengths, dy});
  node.add(3, kernels::SumRows{shape.windows(), shape.outputs}, {dy});
  node.add(0, kernels::ConvDataGradient{shape}, {dy, lengths, node.input(2)});
}

Tensor convolve(const kernels::ConvShape& shape, Tensor x, Tensor weight, Tensor bias,
                ValueInfo output) {
  const Tensor y = x.graph().value(std::move(output));
  x.graph().record(kernels::Conv{shape}, {x, lengths_of(x), weight, bias, {}, {}}, {y, {}, {}},
                   conv_gradient);
  return y;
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
  return convolve(shape, x, weight, bias,
                  {.shape = {shape.rows, shape.out_positions(), shape.outputs},
                   .ragged = ragged ? Ragged{ragged.lengths, shape.out_extent()} : Ragged{}});
}

Tensor conv2d(Tensor x, Tensor weight, Tensor bias, const Conv2dOptions& options) {
  require(x.shape().size() == 4 && !info(x).ragged,
          "conv2d: the input must be [batch, height, width, channels], not {}",
          to_string(x.shape()));
  require(weight.shape().size() == 4 && weight.size(2) * options.groups == x.size(3) &&
              weight.size(3) % options.groups == 0,
          "conv2d: the input {} does not fit the weight {} in {} groups", to_string(x.shape()),
          to_string(weight.shape()), options.groups);
  const auto [stride, padding, dilation, groups] = options;
  require(least(stride) > 0 && least(dilation) > 0 && least(padding) >= 0,
          "conv2d: stride {} and dilation {} must be positive, and padding {} not negative",
          in_words(stride), in_words(dilation), in_words(padding));

  const kernels::ConvShape shape{.rows = x.size(0),
                                 .positions = x.size(2),
                                 .inputs = x.size(3),
                                 .outputs = weight.size(3),
                                 .groups = groups,
                                 .kernel = weight.size(1),
                                 .stride = stride.width,
                                 .dilation = dilation.width,
                                 .padding = padding.width,
                                 .lines = x.size(1),
                                 .kernel_lines = weight.size(0),
                                 .line_stride = stride.height,
                                 .line_dilation = dilation.height,
                                 .line_padding = padding.height};
  require(shape.span() <= shape.positions + 2 * shape.padding &&
              shape.line_span() <= shape.lines + 2 * shape.line_padding,
          "conv2d: a kernel that spans {} does not fit the input {} with padding {}",
          in_words({shape.line_span(), shape.span()}), to_string(x.shape()), in_words(padding));
  return convolve(shape, x, weight, bias,
                  {{shape.rows, shape.out_lines(), shape.out_positions(), shape.outputs}});
}

}  // namespace covey::engine
