// The weight gradient of a convolution: for each tap, a product whose terms are the pixels.
//
// A tile is some inputs by some outputs, for all taps. It goes through its pixels a box at a time,
// and copies the box's dy into panels and its x into planes of a block's channels. In both copies
// the rows of the batch are innermost, and in x the positions are sorted by their phase of the
// stride. So a tap's terms form one run for each line, which is long even on the smallest maps, and
// leaves out the padding.
//
// Where the channels give too few tiles, the boxes are dealt into parts. All parts but the first
// sum into shared memory, and a second pass adds them up in order.
#include <cstring>

#include "kernels/cpu/conv_geometry.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/conv_weight_gradient.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kPlanePitch = 8;  // Floats for each pixel, of which kBlockRows are used.
static_assert(kBlockRows <= kPlanePitch);

/// Where the planes keep one axis of a box's x.
struct PlaneAxis {
  Index first;  ///< The first source that the box reads, which may be padding.
  Index pick;   ///< From one source that is kept to the next: a lone tap skips some.
  Index count;
  Index stride;  ///< In kept sources, as is the next.
  Index dilation;

  PlaneAxis(const Axis& axis, Range results)
      : first(axis.reach(results).begin),
        pick(axis.kernel == 1 ? axis.stride : 1),
        count(ceil_div(axis.reach(results).size(), pick)),
        stride(axis.stride / pick),
        dilation(axis.dilation) {}
};

/// A box's x, as [groups, planes, lines, phases, positions / phases, rows, kPlanePitch].
struct Planes {
  PlaneAxis lines;
  PlaneAxis positions;
  Index in_group;
  Index position_step;
  Index phase_step;
  Index line_step;
  Index step;  ///< Odd in cache lines, so that the planes start in different sets.

  Planes(const ConvShape& shape, const Box& box, Index inputs)
      : lines(Axis::of_lines(shape), box.lines),
        positions(Axis::of_positions(shape), box.positions),
        in_group(ceil_div(inputs, kBlockRows)),
        position_step(box.rows.size() * kPlanePitch),
        phase_step(ceil_div(positions.count, positions.stride) * position_step),
        line_step(positions.stride * phase_step),
        step((ceil_div(lines.count * line_step, 16) | 1) * 16) {}

  Index channel(Index input) const { return input / kBlockRows * step + input % kBlockRows; }

  /// What the box's first window reads at that tap.
  Index tap(Index kernel_line, Index kernel_position) const {
    const Index position = kernel_position * positions.dilation;
    return kernel_line * lines.dilation * line_step + position % positions.stride * phase_step +
           position / positions.stride * position_step;
  }
};

struct GradientTiling {
  static constexpr Index kBoxPixels = 256;   ///< A panel then stays in the first-level cache.
  static constexpr Index kPartPixels = 768;  ///< At least, to repay adding up the parts.

  Index group_inputs;
  Index group_outputs;
  Index weights;
  bool few_inputs;  ///< Too few to fill blocks, which then span taps and so cannot skip padding.
  Cut groups;
  Cut inputs;
  Cut outputs;
  Boxes boxes;
  Cut parts;  ///< Of the boxes.

  explicit GradientTiling(const ConvShape& shape)
      : group_inputs(shape.inputs / shape.groups),
        group_outputs(shape.outputs / shape.groups),
        weights(shape.taps() * group_inputs * shape.outputs),
        few_inputs(group_inputs < 2 * kBlockRows),
        boxes(shape.rows, shape.out_lines(), shape.out_positions(), kBoxPixels) {
    const Index side = shape.taps() > 4 ? 64 : 128;  // With fewer taps a copy is used less often.
    groups = Cut(shape.groups, side / std::max({group_inputs, group_outputs, kPanelWidth}));
    inputs = Cut(group_inputs, side, 16);
    outputs = Cut(group_outputs, side, kPanelWidth);
    const Index wanted = std::clamp<Index>(shape.flops() / kLeastTileFlops, 1, kEnoughTiles);
    const Index count =
        std::clamp<Index>(shape.windows() / kPartPixels, 1, ceil_div(wanted, channel_tiles()));
    parts = Cut(boxes.count(), boxes.count() / count);
  }

  Index channel_tiles() const { return groups.count() * inputs.count() * outputs.count(); }
};

/// Where the parts of a tile's scratch start, in bytes. The panels come first.
struct GradientScratch {
  Index planes;
  Index rows;
  Index runs;
  Index end;

  GradientScratch(const ConvShape& shape, const GradientTiling& tiling) {
    const Box box = tiling.boxes.largest();
    const Index groups = tiling.groups.largest();
    const Index inputs = tiling.inputs.largest();
    const Panels panels{nullptr, groups, tiling.outputs.largest(), box.pixels()};
    const Planes x(shape, box, inputs);
    planes = kFloatBytes * panels.floats();
    rows = planes + kFloatBytes * groups * x.in_group * x.step;
    runs = rows + (tiling.few_inputs ? shape.taps() : 1) * inputs * Index{sizeof(RowStart)};
    end = runs + box.lines.size() * Index{sizeof(Run)};
  }
};

class GradientTile {
 public:
  GradientTile(const ConvWeightGradient& args, const GradientTiling& tiling, Index tile,
               std::byte* scratch)
      : args_(args),
        shape_(args.shape),
        tiling_(tiling),
        outputs_(tiling.outputs[tile % tiling.outputs.count()]),
        inputs_(tiling.inputs[tile / tiling.outputs.count() % tiling.inputs.count()]),
        groups_(tiling.groups[tile / tiling.outputs.count() / tiling.inputs.count()]),
        skips_padding_(!tiling.few_inputs && shape_.fill == 0),
        panels_(reinterpret_cast<float*>(scratch)) {
    const GradientScratch places(shape_, tiling);
    planes_ = reinterpret_cast<float*>(scratch + places.planes);
    rows_ = reinterpret_cast<RowStart*>(scratch + places.rows);
    runs_ = reinterpret_cast<Run*>(scratch + places.runs);
  }

  /// `sums` is shaped like the weights.
  void sum(const Box& box, float* sums, bool accumulate) const {
    const Planes planes(shape_, box, inputs_.size());
    const Panels panels{panels_, groups_.size(), outputs_.size(), box.pixels()};
    for (Index row = box.rows.begin; row < box.rows.end; ++row) {
      copy_x(planes, row, planes_ + (row - box.rows.begin) * kPlanePitch);
      pack_dy(box, panels, row);
    }
    const Index taps_at_once = tiling_.few_inputs ? shape_.taps() : 1;
    const std::span<const RowStart> rows = list_rows(planes, taps_at_once);
    for (Index tap = 0; tap < shape_.taps(); tap += taps_at_once) {
      const Runs runs = list_runs(box, planes, tap);
      float* result = sums + (tap * tiling_.group_inputs + inputs_.begin) * shape_.outputs;
      for (Index group = 0; group < groups_.size(); ++group) {
        multiply({.rows = rows,
                  .runs = runs,
                  .source = planes_ + group * planes.in_group * planes.step,
                  .result = result + column(group),
                  .accumulate = accumulate},
                 panels, group);
      }
    }
  }

 private:
  Index column(Index group) const {
    return (groups_.begin + group) * tiling_.group_outputs + outputs_.begin;
  }

  void pack_dy(const Box& box, const Panels& panels, Index row) const {
    const Index out_positions = shape_.out_positions();
    const Index first_line = row * shape_.out_lines() + box.lines.begin;
    const float* dy = args_.dy.data() + column(0) +
                      (first_line * out_positions + box.positions.begin) * shape_.outputs;
    // The box has whole lines, or only one.
    pack({dy, shape_.outputs}, tiling_.group_outputs, panels,
         {row - box.rows.begin, box.lines.size() * box.positions.size(), box.rows.size()});
  }

  void copy_x(const Planes& planes, Index row, float* to) const {
    const PlaneAxis across = planes.positions;
    const Index extent = shape_.extent.of(args_.lengths.data(), row, shape_.positions);
    const Index channel = groups_.begin * tiling_.group_inputs + inputs_.begin;
    for (Index i = 0; i < planes.lines.count; ++i) {
      const Index line = planes.lines.first + i * planes.lines.pick;
      const Index start = (row * shape_.lines + line) * shape_.positions;
      for (Index phase = 0; phase < across.stride; ++phase) {
        float* pixel = to + i * planes.line_step + phase * planes.phase_step;
        for (Index j = phase; j < across.count; j += across.stride, pixel += planes.position_step) {
          const Index p = across.first + j * across.pick;
          const bool inside = line >= 0 && line < shape_.lines && p >= 0 && p < shape_.positions;
          if (inside && p < extent) {
            copy_pixel(planes, (start + p) * shape_.inputs + channel, pixel);
          } else if (inside || !skips_padding_) {
            fill_pixel(planes, pixel);
          }
        }
      }
    }
  }

  /// Moves kPlanePitch floats at a time, whatever the unused ones hold, except at the end of x.
  HWY_INLINE void copy_pixel(const Planes& planes, Index from, float* to) const {
    const Index size = shape_.rows * shape_.lines * shape_.positions * shape_.inputs;
    const float* x = args_.x.data();
    for (Index group = 0; group < groups_.size(); ++group) {
      Index i = from + group * tiling_.group_inputs;
      for (Index plane = 0; plane < planes.in_group; ++plane, i += kBlockRows, to += planes.step) {
        if (i + kPlanePitch <= size) {
          std::memcpy(to, x + i, kPlanePitch * kFloatBytes);
        } else {
          std::copy(x + i, x + size, to);
        }
      }
    }
  }

  HWY_INLINE void fill_pixel(const Planes& planes, float* to) const {
    for (Index plane = 0; plane < groups_.size() * planes.in_group; ++plane) {
      std::fill_n(to + plane * planes.step, kPlanePitch, shape_.fill);
    }
  }

  std::span<const RowStart> list_rows(const Planes& planes, Index taps) const {
    RowStart* row = rows_;
    for (Index tap = 0; tap < taps; ++tap) {
      const Index source = planes.tap(tap / shape_.kernel, tap % shape_.kernel);
      for (Index input = 0; input < inputs_.size(); ++input) {
        *row++ = {source + planes.channel(input),
                  (tap * tiling_.group_inputs + input) * shape_.outputs};
      }
    }
    return {rows_, row};
  }

  Runs list_runs(const Box& box, const Planes& planes, Index tap) const {
    const Index kernel_line = tap / shape_.kernel;
    const Index kernel_position = tap % shape_.kernel;
    Box used = box;
    if (skips_padding_) {
      used.lines = Axis::of_lines(shape_).inside(box.lines, kernel_line);
      used.positions = Axis::of_positions(shape_).inside(box.positions, kernel_position);
    }
    const Index j = used.positions.begin - box.positions.begin;
    const Index source = planes.tap(kernel_line, kernel_position) + j * planes.position_step;
    Runs runs(runs_, kPlanePitch);
    for (Index line = used.lines.begin; line < used.lines.end; ++line) {
      const Index i = line - box.lines.begin;
      runs.add({source + i * planes.lines.stride * planes.line_step,
                (i * box.positions.size() + j) * box.rows.size(),
                used.positions.size() * box.rows.size()});
    }
    return runs;
  }

  const ConvWeightGradient& args_;
  const ConvShape& shape_;
  const GradientTiling& tiling_;
  Range outputs_;
  Range inputs_;
  Range groups_;
  bool skips_padding_;
  float* panels_;
  float* planes_;
  RowStart* rows_;
  Run* runs_;
};

float* sums_of_part(const ConvWeightGradient& args, Index weights, Index part, Memory memory) {
  if (part == 0) return args.dweight.data();
  return reinterpret_cast<float*>(memory.shared) + (part - 1) * weights;
}

void conv_weight_gradient(const ConvWeightGradient& args, Index number, Memory memory) {
  const GradientTiling tiling(args.shape);
  const GradientTile tile(args, tiling, number % tiling.channel_tiles(), memory.scratch);
  const Index part = number / tiling.channel_tiles();
  const auto [begin, end] = tiling.parts[part];
  for (Index box = begin; box < end; ++box) {
    tile.sum(tiling.boxes[box], sums_of_part(args, tiling.weights, part, memory), box > begin);
  }
}

constexpr Index kJoinedWeights = 2048;

void join_weight_parts(const ConvWeightGradient& args, Index tile, Memory memory) {
  const GradientTiling tiling(args.shape);
  const Range weights = tile_range(tile, kJoinedWeights, tiling.weights);
  float* total = args.dweight.data();
  for (Index part = 1; part < tiling.parts.count(); ++part) {
    const float* sums = sums_of_part(args, tiling.weights, part, memory);
    for_each_vector(weights.begin, weights.end, [=](Index i, Index count) HWY_ATTR {
      store(hn::Add(load(total + i, count), load(sums + i, count)), total + i, count);
    });
  }
}

Kernel choose_conv_weight_gradient(const ConvWeightGradient& args) {
  const GradientTiling tiling(args.shape);
  const Index parts = tiling.parts.count();
  Kernel chosen = kernel<conv_weight_gradient>(parts * tiling.channel_tiles(),
                                               GradientScratch(args.shape, tiling).end);
  if (parts > 1) {
    chosen.passes.push_back(pass<join_weight_parts>(ceil_div(tiling.weights, kJoinedWeights)));
    chosen.shared_bytes = kFloatBytes * (parts - 1) * tiling.weights;
  }
  return chosen;
}

}  // namespace
}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels::cpu {
COVEY_EXPORT(ConvWeightGradient, choose_conv_weight_gradient)
}  // namespace covey::kernels::cpu
#endif
