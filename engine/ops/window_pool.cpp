// The maximum and the mean over sliding windows.
#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey {
namespace {

using engine::in_words;
using engine::least;
using engine::require;

kernels::WindowShape window_shape(const char* op, Tensor x, Pool options) {
  const bool is_image = x.shape().size() == 4 && !engine::info(x).ragged;
  require(is_image || x.shape().size() == 3,
          "{}: the input must be [batch, positions, channels] or [batch, height, width, channels], "
          "not {}",
          op, to_string(x.shape()));
  auto& [kernel, stride, padding] = options;
  if (stride.height == 0) stride.height = kernel.height;
  if (stride.width == 0) stride.width = kernel.width;
  if (!is_image) {
    // A window that hung over a row's end would read what lies past it.
    require(padding.width == 0, "{}: a pool along a sequence takes no padding", op);
    options = {{1, kernel.width}, {1, stride.width}, 0};
  }
  require(least(kernel) > 0 && least(stride) > 0 && least(padding) >= 0 &&
              2 * padding.height <= kernel.height && 2 * padding.width <= kernel.width,
          "{}: kernel {} and stride {} must be positive, and padding {} at most half the kernel",
          op, in_words(kernel), in_words(stride), in_words(padding));
  const kernels::WindowShape shape{.rows = x.size(0),
                                   .lines = is_image ? x.size(1) : 1,
                                   .positions = x.size(-2),
                                   .channels = x.size(-1),
                                   .kernel_lines = kernel.height,
                                   .kernel = kernel.width,
                                   .line_stride = stride.height,
                                   .stride = stride.width,
                                   .line_padding = padding.height,
                                   .padding = padding.width};
  require(kernel.height <= shape.lines + 2 * padding.height &&
              kernel.width <= shape.positions + 2 * padding.width,
          "{}: a kernel of {} does not fit the input {}", op, in_words(kernel),
          to_string(x.shape()));
  return shape;
}

engine::ValueInfo pooled(Tensor x, const kernels::WindowShape& shape) {
  engine::ValueInfo output = engine::like(x);
  output.shape[1] = shape.out_lines();
  output.shape.end()[-2] = shape.out_positions();
  if (output.ragged) {
    const kernels::ConvShape same_windows{
        .kernel = shape.kernel, .stride = shape.stride, .extent = output.ragged.extent};
    output.ragged.extent = same_windows.out_extent();
  }
  return output;
}

void max_pool_gradient(engine::Backward& node) {
  node.add(0, kernels::MaxPoolGradient{node.args<kernels::MaxPool>().shape},
           {node.dy(), node.output(1)});
}

void mean_pool_gradient(engine::Backward& node) {
  node.add(0, kernels::MeanPoolGradient{node.args<kernels::MeanPool>().shape}, {node.dy()});
}

}  // namespace

Tensor max_pool(Tensor x, const Pool& options) {
  const kernels::WindowShape shape = window_shape("max_pool", x, options);
  engine::Graph& graph = x.graph();
  const Tensor y = graph.value(pooled(x, shape));
  const Tensor where = graph.mode() == engine::Mode::training
                           ? graph.value({y.shape(), engine::Type::of<std::int32_t>()})
                           : Tensor();
  graph.record(kernels::MaxPool{shape}, {x}, {y, where}, max_pool_gradient);
  return y;
}

Tensor mean_pool(Tensor x, const Pool& options) {
  const kernels::WindowShape shape = window_shape("mean_pool", x, options);
  return x.graph().compute(kernels::MeanPool{shape}, {x}, pooled(x, shape), mean_pool_gradient);
}

}  // namespace covey
