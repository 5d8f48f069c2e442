// Grouped convolution as matrix products over a padded copy of one row.
//
// In that copy, which holds one group's channels, a window's taps lie end to end. So the matrix of
// windows is the copy itself read with overlapping rows, and no im2col buffer is made. With
// dilation the taps lie apart, and each is a product of its own. So is each line of the kernel.
#include <algorithm>

#include "kernels/cpu/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/conv.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"
#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kChannelsPerTile = 64;

/// The sizes of one group's work on one row.
struct Layout {
  Index inputs;   ///< Channels of one group.
  Index outputs;  ///< Channels of one group.
  Index windows;  ///< In one line.
  Index out_lines;
  Index line;      ///< Floats in a line of the padded copy.
  Index padded;    ///< Floats in the padded copy.
  Index runs;      ///< Stretches of taps that lie end to end, in one line of the kernel.
  Index depth;     ///< Floats in each.
  Index run_step;  ///< Floats from one to the next.

  explicit Layout(const ConvShape& shape)
      : inputs(shape.inputs / shape.groups),
        outputs(shape.outputs / shape.groups),
        windows(shape.out_positions()),
        out_lines(shape.out_lines()),
        line((shape.positions + 2 * shape.padding) * inputs),
        padded((shape.lines + 2 * shape.line_padding) * line),
        runs(shape.dilation == 1 ? 1 : shape.kernel),
        depth(shape.kernel / runs * inputs),
        run_step(shape.dilation * inputs) {}
};

/// Calls visit(window, start, kernel_line) where a line of outputs meets a line of the kernel. The
/// former begins at that window of the tensor, and reads the padded copy from `start`.
template <class Visit>
HWY_INLINE void for_each_line_pair(const ConvShape& shape, const Layout& layout, Index row,
                                   Visit visit) {
  for (Index line = 0; line < layout.out_lines; ++line) {
    for (Index kernel_line = 0; kernel_line < shape.kernel_lines; ++kernel_line) {
      visit((row * layout.out_lines + line) * layout.windows,
            (line * shape.line_stride + kernel_line * shape.line_dilation) * layout.line,
            kernel_line);
    }
  }
}

/// `x` is the row's first channel of the group.
void pad_row(const ConvShape& shape, const Layout& layout, const float* x, Index length,
             float* padded) {
  float* out = padded;
  for (Index line = 0; line < shape.lines; ++line, x += shape.positions * shape.inputs) {
    float* start =
        padded + (shape.line_padding + line) * layout.line + shape.padding * layout.inputs;
    std::fill(out, start, shape.fill);
    if (shape.groups == 1) {
      std::copy_n(x, length * layout.inputs, start);
    } else {
      for (Index p = 0; p < length; ++p) {
        copy(x + p * shape.inputs, layout.inputs, start + p * layout.inputs);
      }
    }
    out = start + length * layout.inputs;
  }
  std::fill(out, padded + layout.padded, shape.fill);
}

/// The reverse of pad_row, with zeros past the length.
HWY_INLINE void crop_row(const ConvShape& shape, const Layout& layout, float* padded, Index length,
                         float* x) {
  for (Index line = 0; line < shape.lines; ++line, x += shape.positions * shape.inputs) {
    float* start =
        padded + (shape.line_padding + line) * layout.line + shape.padding * layout.inputs;
    std::fill(start + length * layout.inputs, start + shape.positions * layout.inputs, 0.0F);
    for (Index p = 0; p < shape.positions; ++p) {
      copy(start + p * layout.inputs, layout.inputs, x + p * shape.inputs);
    }
  }
}

/// Where a row's first channel of a group lies in x or dx.
Index row_start(const ConvShape& shape, const Layout& layout, Index row, Index group) {
  return row * shape.lines * shape.positions * shape.inputs + group * layout.inputs;
}

/// A tile is one group of one row.
void conv(const Conv& args, Index tile, std::byte* scratch) {
  const ConvShape& shape = args.shape;
  const Layout layout(shape);
  const Index row = tile / shape.groups;
  const Index group = tile % shape.groups;
  const Index column = group * layout.outputs;
  auto* padded = reinterpret_cast<float*>(scratch);
  pad_row(shape, layout, args.x.data() + row_start(shape, layout, row, group),
          shape.extent.of(args.lengths.data(), row, shape.positions), padded);
  for_each_line_pair(shape, layout, row, [&](Index window, Index start, Index kernel_line) {
    for (Index run = 0; run < layout.runs; ++run) {
      const Index weight_row = (kernel_line * layout.runs + run) * layout.depth;
      multiply({.rows = layout.windows,
                .columns = layout.outputs,
                .depth = layout.depth,
                .a = {padded + start + run * layout.run_step, shape.stride * layout.inputs, 1},
                .b = {args.weight.data() + weight_row * shape.outputs + column, shape.outputs},
                .c = {args.y.data() + window * shape.outputs + column, shape.outputs},
                .bias = args.bias ? args.bias.data() + column : nullptr,
                .accumulate = weight_row > 0});
    }
  });
}

/// A tile is one channel.
void conv_epilogue(const Conv& args, Index channel, std::byte* /*scratch*/) {
  const Index step = args.shape.outputs;
  const Index end = args.shape.windows() * step;
  float* y = args.y.data();
  double sum = 0;
  for (Index i = channel; i < end; i += step) {
    if (args.residual) y[i] += args.residual.data()[i];
    if (args.relu && y[i] < 0) y[i] = args.slope ? *args.slope.data() * y[i] : 0;
    sum += y[i];
  }
  if (!args.moments) return;
  const double mean = sum / args.shape.windows();
  double squares = 0;
  for (Index i = channel; i < end; i += step) squares += (y[i] - mean) * (y[i] - mean);
  args.mean.data()[channel] = mean;
  args.variance.data()[channel] = squares / args.shape.windows();
}

/// Enough rows to repay transposing the weights.
Index data_gradient_rows(const ConvShape& shape) {
  return ceil_div(512, shape.out_lines() * shape.out_positions());
}

/// A tile is one group of some rows. Each tap adds its share into the padded copy.
void conv_data_gradient(const ConvDataGradient& args, Index tile, std::byte* scratch) {
  const ConvShape& shape = args.shape;
  const Layout layout(shape);
  const Index group = tile % shape.groups;
  const Index column = group * layout.outputs;
  const Index depth = shape.taps() * layout.inputs;
  auto* transposed = reinterpret_cast<float*>(scratch);  // [outputs, taps, inputs]
  float* padded = transposed + layout.outputs * depth;
  transpose({args.weight.data() + column, shape.outputs}, depth, layout.outputs, transposed);

  const auto [begin, end] = tile_range(tile / shape.groups, data_gradient_rows(shape), shape.rows);
  for (Index row = begin; row < end; ++row) {
    std::fill_n(padded, layout.padded, 0.0F);
    for_each_line_pair(shape, layout, row, [&](Index window, Index start, Index kernel_line) {
      for (Index tap = 0; tap < shape.kernel; ++tap) {
        multiply({.rows = layout.windows,
                  .columns = layout.inputs,
                  .depth = layout.outputs,
                  .a = {args.dy.data() + window * shape.outputs + column, shape.outputs, 1},
                  .b = {transposed + (kernel_line * shape.kernel + tap) * layout.inputs, depth},
                  .c = {padded + start + tap * layout.run_step, shape.stride * layout.inputs},
                  .accumulate = true});
      }
    });
    crop_row(shape, layout, padded, shape.extent.of(args.lengths.data(), row, shape.positions),
             args.dx.data() + row_start(shape, layout, row, group));
  }
}

/// A tile is some output channels of one group, summed over all rows in order.
void conv_weight_gradient(const ConvWeightGradient& args, Index tile, std::byte* scratch) {
  const ConvShape& shape = args.shape;
  const Layout layout(shape);
  const Index group = tile % shape.groups;
  const auto [begin, end] = tile_range(tile / shape.groups, kChannelsPerTile, layout.outputs);
  const Index column = group * layout.outputs + begin;
  const Index columns = end - begin;
  auto* padded = reinterpret_cast<float*>(scratch);
  for (Index row = 0; row < shape.rows; ++row) {
    pad_row(shape, layout, args.x.data() + row_start(shape, layout, row, group),
            shape.extent.of(args.lengths.data(), row, shape.positions), padded);
    for_each_line_pair(shape, layout, row, [&](Index window, Index start, Index kernel_line) {
      for (Index run = 0; run < layout.runs; ++run) {
        const Index weight_row = (kernel_line * layout.runs + run) * layout.depth;
        multiply({.rows = layout.depth,
                  .columns = columns,
                  .depth = layout.windows,
                  .a = {padded + start + run * layout.run_step, 1, shape.stride * layout.inputs},
                  .b = {args.dy.data() + window * shape.outputs + column, shape.outputs},
                  .c = {args.dweight.data() + weight_row * shape.outputs + column, shape.outputs},
                  .accumulate = window > 0});
      }
    });
  }
}

Kernel choose_conv(const Conv& args) {
  return {
      {pass<conv>(args.shape.rows * args.shape.groups), pass<conv_epilogue>(args.shape.outputs)},
      kFloatBytes * Layout(args.shape).padded};
}

Kernel choose_conv_data_gradient(const ConvDataGradient& args) {
  const ConvShape& shape = args.shape;
  const Layout layout(shape);
  return kernel<conv_data_gradient>(
      ceil_div(shape.rows, data_gradient_rows(shape)) * shape.groups,
      kFloatBytes * (layout.padded + layout.outputs * shape.taps() * layout.inputs));
}

Kernel choose_conv_weight_gradient(const ConvWeightGradient& args) {
  const Layout layout(args.shape);
  return kernel<conv_weight_gradient>(
      ceil_div(layout.outputs, kChannelsPerTile) * args.shape.groups, kFloatBytes * layout.padded);
}

}  // namespace
}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels::cpu {
COVEY_EXPORT(Conv, choose_conv)
COVEY_EXPORT(ConvDataGradient, choose_conv_data_gradient)
COVEY_EXPORT(ConvWeightGradient, choose_conv_weight_gradient)
}  // namespace covey::kernels::cpu
#endif
