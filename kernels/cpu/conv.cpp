// The direct convolution with what is fused into it, and its data gradient.
//
// The residual, the ReLU and the moments visit a strip of results while it is still in cache. Each
// box sums its results and their squares about one of them, which keeps the variance accurate
// however large the mean is. A second pass joins the boxes in order.
#include "kernels/cpu/conv_geometry.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/conv.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/conv_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {
namespace {

using Pixels = std::span<const RowStart>;

/// One box's share of the moments, in shared memory. Each is [outputs].
struct BoxSums {
  float* centre;
  float* sum;  ///< Of y - centre.
  float* squares;

  BoxSums(std::byte* shared, Index outputs, Index box)
      : centre(reinterpret_cast<float*>(shared + bytes(outputs, box))),
        sum(centre + outputs),
        squares(sum + outputs) {}

  static Index bytes(Index outputs, Index boxes) { return 3 * kFloatBytes * outputs * boxes; }
};

void add_residual_and_rectify(const Conv& args, Pixels pixels, Range channels) {
  float* y = args.y.data();
  const float* residual = args.residual.data();
  const bool rectifies = args.relu;
  const bool leaks = static_cast<bool>(args.slope);
  const Vector slope = leaks ? splat(*args.slope.data()) : zero();
  for (const RowStart& pixel : pixels) {
    for_each_vector(pixel.result + channels.begin, pixel.result + channels.end,
                    [=](Index i, Index count) HWY_ATTR {
                      Vector z = load(y + i, count);
                      if (residual != nullptr) z = hn::Add(z, load(residual + i, count));
                      const Vector below = leaks ? hn::Mul(slope, z) : zero();
                      if (rectifies) z = hn::IfThenElse(hn::Lt(z, zero()), below, z);
                      store(z, y + i, count);
                    });
  }
}

/// The box's first strip starts its sums. Pixels go in pairs, which halves the chains of additions.
void add_to_sums(const float* y, Pixels pixels, Range channels, BoxSums box, bool first) {
  for_each_vector(channels.begin, channels.end, [=](Index c, Index count) HWY_ATTR {
    const Vector centre = load(first ? y + pixels[0].result + c : box.centre + c, count);
    const auto deviation = [=](Index i) HWY_ATTR {
      return hn::Sub(load(y + pixels[i].result + c, count), centre);
    };
    const Index odd = std::ssize(pixels) % 2;
    Vector sum = odd == 1 ? deviation(0) : zero();
    Vector squares = hn::Mul(sum, sum);
    for (Index i = odd; i < std::ssize(pixels); i += 2) {
      const Vector a = deviation(i);
      const Vector b = deviation(i + 1);
      sum = hn::Add(sum, hn::Add(a, b));
      squares = hn::Add(squares, hn::MulAdd(a, a, hn::Mul(b, b)));
    }
    if (first) store(centre, box.centre + c, count);
    store(first ? sum : hn::Add(sum, load(box.sum + c, count)), box.sum + c, count);
    store(first ? squares : hn::Add(squares, load(box.squares + c, count)), box.squares + c, count);
  });
}

constexpr Index kJoinedChannels = 64;

/// A tile is some channels. It moves every box's sums to the first one's centre, in double.
void join_box_sums(const Conv& args, Index tile, Memory memory) {
  const Index outputs = args.shape.outputs;
  const Boxes boxes = ConvTiling::forward(args.shape).boxes;
  const auto [begin, end] = tile_range(tile, kJoinedChannels, outputs);
  const float* centre = BoxSums(memory.shared, outputs, 0).centre;
  std::array<double, kJoinedChannels> sum{};
  std::array<double, kJoinedChannels> squares{};
  for (Index number = 0; number < boxes.count(); ++number) {
    const BoxSums box(memory.shared, outputs, number);
    const auto pixels = static_cast<double>(boxes[number].pixels());
    for (Index c = begin; c < end; ++c) {
      const double shift = static_cast<double>(box.centre[c]) - centre[c];
      sum[c - begin] += box.sum[c] + pixels * shift;
      squares[c - begin] += box.squares[c] + shift * (2.0 * box.sum[c] + pixels * shift);
    }
  }
  const auto windows = static_cast<double>(args.shape.windows());
  for (Index c = begin; c < end; ++c) {
    const double mean = sum[c - begin] / windows;
    args.mean.data()[c] = centre[c] + mean;
    args.variance.data()[c] = std::max(squares[c - begin] / windows - mean * mean, 0.0);
  }
}

/// The floats that one group takes in a padded copy of what a line of results reads.
Index padded_floats(const ConvTiling& tiling, Range positions, Index channels) {
  return tiling.lines.kernel * tiling.positions.reach(positions).size() * channels;
}

/// Copies what a line of the box reads as [groups, kernel_lines, reach, slice].
void pad_line(const Conv& args, const ConvTile& tile, Range slice, Index row, Index line,
              float* to) {
  const ConvShape& shape = args.shape;
  const Range reach = tile.tiling.positions.reach(tile.box.positions);
  const Index extent = shape.extent.of(args.lengths.data(), row, shape.positions);
  const Range real{std::max<Index>(reach.begin, 0), std::min(reach.end, extent)};
  const Index channels = slice.size();
  const Index stretch = channels == shape.inputs ? real.size() : 1;  // Pixels that lie end to end.
  for (Index group = tile.groups.begin; group < tile.groups.end; ++group) {
    for (Index tap = 0; tap < shape.kernel_lines; ++tap, to += reach.size() * channels) {
      const Index from = line * shape.line_stride - shape.line_padding + tap * shape.line_dilation;
      float* filled = to;
      if (from >= 0 && from < shape.lines && real.size() > 0) {
        const float* x = args.x.data() + group * tile.tiling.depth + slice.begin;
        filled = std::fill_n(to, (real.begin - reach.begin) * channels, shape.fill);
        for (Index p = real.begin; p < real.end; p += stretch, filled += stretch * channels) {
          copy(x + tile.source(row, from, p), stretch * channels, filled);
        }
      }
      std::fill(filled, to + reach.size() * channels, shape.fill);
    }
  }
}

/// ConvTile::for_each_strip where taps on padding count, or rows end at different places. The
/// pixels' sources are in `padded`.
template <class Visit>
void for_each_padded_strip(const Conv& args, const ConvTile& tile, Range slice, float* padded,
                           const Visit& visit) {
  const ConvShape& shape = args.shape;
  const Box& box = tile.box;
  const Index channels = slice.size();
  const Index reach = tile.tiling.positions.reach(box.positions).size();
  Runs runs = tile.no_runs();
  for (Index tap = 0; tap < shape.taps(); ++tap) {
    const Index pixel = tap / shape.kernel * reach + tap % shape.kernel * shape.dilation;
    runs.add({pixel * channels, tap * channels, channels});
  }
  const auto flush = [&](Pixels pixels) HWY_ATTR { visit(pixels, runs); };
  Strips strips(flush);
  for (Index row = box.rows.begin; row < box.rows.end; ++row) {
    for (Index line = box.lines.begin; line < box.lines.end; ++line) {
      pad_line(args, tile, slice, row, line, padded);
      strips.add({0, tile.result(row, line, box.positions.begin)},
                 {shape.stride * channels, shape.outputs}, box.positions.size());
      strips.finish();
    }
  }
}

void conv_slice(const Conv& args, const ConvTile& tile, Range slice, std::byte* shared) {
  const ConvShape& shape = args.shape;
  const ConvTiling& tiling = tile.tiling;
  const Panels panels = tile.panels(slice);
  for (Index tap = 0; tap < shape.taps(); ++tap) {
    const float* weight = args.weight.data() + (tap * tiling.depth + slice.begin) * shape.outputs;
    pack({weight + tile.column(0), shape.outputs}, tiling.width, panels,
         {tap * slice.size(), slice.size()});
  }

  const bool pads = args.lengths || shape.fill != 0;
  auto* padded = reinterpret_cast<float*>(tile.scratch + tiling.scratch_bytes());
  const float* source =
      pads ? padded : args.x.data() + tile.groups.begin * tiling.depth + slice.begin;
  const Index group_step =
      pads ? padded_floats(tiling, tile.box.positions, slice.size()) : tiling.depth;
  const bool biased = args.bias && slice.begin == 0;
  bool first = true;
  const auto visit = [&](Pixels pixels, const Runs& runs) HWY_ATTR {
    for (Index group = 0; group < panels.groups; ++group) {
      const Range channels{tile.column(group), tile.column(group) + panels.columns};
      multiply({.rows = pixels,
                .runs = runs,
                .source = source + group * group_step,
                .result = args.y.data() + channels.begin,
                .bias = biased ? args.bias.data() + channels.begin : nullptr,
                .accumulate = slice.begin > 0},
               panels, group);
      if (slice.end < tiling.depth) continue;
      if (args.residual || args.relu) add_residual_and_rectify(args, pixels, channels);
      if (args.moments) {
        add_to_sums(args.y.data(), pixels, channels, {shared, shape.outputs, tile.box_number},
                    first);
      }
    }
    first = false;
  };
  if (pads) {
    for_each_padded_strip(args, tile, slice, padded, visit);
  } else {
    tile.for_each_strip(slice.size(), visit);
  }
}

void conv(const Conv& args, Index number, Memory memory) {
  const ConvTiling tiling = ConvTiling::forward(args.shape);
  const ConvTile tile(tiling, number, memory.scratch);
  for (Index slice = 0; slice < tiling.slices.count(); ++slice) {
    conv_slice(args, tile, tiling.slices[slice], memory.shared);
  }
}

void clear_past_extents(const ConvDataGradient& args, const ConvTile& tile) {
  const Box& box = tile.box;
  const Index channels = tile.groups.size() * tile.columns.size();
  for (Index row = box.rows.begin; row < box.rows.end; ++row) {
    const Index extent = args.shape.extent.of(args.lengths.data(), row, args.shape.positions);
    for (Index line = box.lines.begin; line < box.lines.end; ++line) {
      for (Index p = std::max(extent, box.positions.begin); p < box.positions.end; ++p) {
        std::fill_n(args.dx.data() + tile.result(row, line, p) + tile.column(0), channels, 0.0F);
      }
    }
  }
}

void conv_data_gradient(const ConvDataGradient& args, Index number, std::byte* scratch) {
  const ConvShape& shape = args.shape;
  const ConvTiling tiling = ConvTiling::backward(shape);
  const ConvTile tile(tiling, number, scratch);
  for (Index piece = 0; piece < tiling.slices.count(); ++piece) {
    const Range slice = tiling.slices[piece];
    const Index output = tile.groups.begin * tiling.depth + slice.begin;
    const Panels panels = tile.panels(slice);
    for (Index tap = 0; tap < shape.taps(); ++tap) {
      const Index weight_row = tap * tiling.width + tile.columns.begin;
      pack_transposed({args.weight.data() + weight_row * shape.outputs + output, shape.outputs},
                      tiling.depth, panels,
                      {(shape.taps() - 1 - tap) * slice.size(), slice.size()});
    }
    tile.for_each_strip(slice.size(), [&](Pixels pixels, const Runs& runs) HWY_ATTR {
      for (Index group = 0; group < panels.groups; ++group) {
        multiply({.rows = pixels,
                  .runs = runs,
                  .source = args.dy.data() + output + group * tiling.depth,
                  .result = args.dx.data() + tile.column(group),
                  .accumulate = piece > 0},
                 panels, group);
      }
    });
  }
  if (args.lengths) clear_past_extents(args, tile);
}

Kernel choose_conv(const Conv& args) {
  const ConvTiling tiling = ConvTiling::forward(args.shape);
  const Index padded =
      tiling.groups.largest() *
      padded_floats(tiling, tiling.boxes.largest().positions, tiling.slices.largest());
  Kernel chosen = kernel<conv>(tiling.tiles(), tiling.scratch_bytes() + kFloatBytes * padded);
  if (args.moments) {
    chosen.passes.push_back(pass<join_box_sums>(ceil_div(args.shape.outputs, kJoinedChannels)));
    chosen.shared_bytes = BoxSums::bytes(args.shape.outputs, tiling.boxes.count());
  }
  return chosen;
}

Kernel choose_conv_data_gradient(const ConvDataGradient& args) {
  const ConvTiling tiling = ConvTiling::backward(args.shape);
  return kernel<conv_data_gradient>(tiling.tiles(), tiling.scratch_bytes());
}

}  // namespace
}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels::cpu {
COVEY_EXPORT(Conv, choose_conv)
COVEY_EXPORT(ConvDataGradient, choose_conv_data_gradient)
}  // namespace covey::kernels::cpu
#endif
