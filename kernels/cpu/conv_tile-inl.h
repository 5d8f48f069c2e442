// A tile of a convolution or of its data gradient. Included once for each Highway target.
//
// A tile is a box of result pixels by some channels. It packs its weights into panels that stay in
// the second-level cache, and reads the source where it lies. The box falls into rectangles whose
// pixels read the same taps, so taps on padding cost nothing, and a block takes its pixels from any
// lines and rows. A strip of pixels meets all panels before the next one is read.
#if defined(COVEY_CPU_CONV_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_CPU_CONV_TILE_INL
#undef COVEY_CPU_CONV_TILE_INL
#else
#define COVEY_CPU_CONV_TILE_INL
#endif

#include <array>

#include "kernels/cpu/conv_geometry.h"
#include "kernels/cpu/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {

/// The sizes of a convolution or of its data gradient, and how it is cut into tiles.
struct ConvTiling {
  static constexpr Index kMostPanelRows = 3072;  ///< In all panels: 192 KiB with AVX2.
  static constexpr Index kLeastPixels = 192;     ///< To repay packing the weights.
  static constexpr Index kMostPixels = 1024;

  Axis lines;
  Axis positions;
  Index depth;  ///< Source channels of one group.
  Index width;  ///< Result channels of one group.
  Index source_pitch;
  Index result_pitch;
  Cut slices;  ///< Of the depth. They fix the order of a sum, so no count of pixels may sway them.
  Cut groups;
  Cut columns;  ///< Of the width.
  Boxes boxes;

  static ConvTiling forward(const ConvShape& shape) {
    return {shape, Axis::of_lines(shape), Axis::of_positions(shape), shape.inputs, shape.outputs};
  }

  static ConvTiling backward(const ConvShape& shape) {
    return {shape, Axis::of_lines(shape).reversed(), Axis::of_positions(shape).reversed(),
            shape.outputs, shape.inputs};
  }

  Index taps() const { return lines.kernel * positions.kernel; }
  Index channel_tiles() const { return groups.count() * columns.count(); }
  Index tiles() const { return boxes.count() * channel_tiles(); }

  /// The scratch holds the panels, then the runs.
  Index panel_bytes() const {
    const Panels most{nullptr, groups.largest(), columns.largest(), taps() * slices.largest()};
    return kFloatBytes * most.floats();
  }
  Index scratch_bytes() const { return panel_bytes() + taps() * Index{sizeof(Run)}; }

 private:
  ConvTiling(const ConvShape& shape, const Axis& down, const Axis& across, Index sources,
             Index results)
      : lines(down),
        positions(across),
        depth(sources / shape.groups),
        width(results / shape.groups),
        source_pitch(sources),
        result_pitch(results),
        slices(depth, kMostPanelRows / taps(), 16) {
    const Index pixels = shape.rows * lines.results * positions.results;
    const Index pixels_per_weight = pixels / (lines.phases * positions.phases);
    const Index most_boxes = std::max<Index>(pixels_per_weight / kLeastPixels, 1);
    const Index wanted = std::clamp<Index>(shape.flops() / kLeastTileFlops, 1, kEnoughTiles);
    const Index in_group = ceil_div(width, kPanelWidth);
    const Index panels = std::min(kMostPanelRows / (taps() * slices.largest()),
                                  shape.groups * in_group / ceil_div(wanted, most_boxes));
    groups = Cut(shape.groups, panels / in_group);
    columns = Cut(width, panels * kPanelWidth, kPanelWidth);
    const Index count = std::max(std::min(ceil_div(wanted, channel_tiles()), most_boxes),
                                 std::min(pixels_per_weight / kMostPixels,
                                          shape.flops() / kLeastTileFlops / channel_tiles()));
    boxes = Boxes(shape.rows, lines.results, positions.results, ceil_div(pixels, count));
  }
};

/// Gathers pixels that read the same taps, and hands them to `flush` a strip at a time.
template <class Flush>
class Strips {
 public:
  explicit Strips(const Flush& flush) : flush_(flush) {}

  /// Adds `count` pixels, each `step` after the last.
  void add(RowStart pixel, RowStart step, Index count) {
    while (count > 0) {
      const Index taken = std::min(count, kPixels - size_);
      for (Index i = 0; i < taken; ++i) {
        pixels_[size_ + i] = pixel;
        pixel = {pixel.source + step.source, pixel.result + step.result};
      }
      count -= taken;
      size_ += taken;
      if (size_ == kPixels) finish();
    }
  }

  void finish() {
    if (size_ > 0) flush_(std::span<const RowStart>(pixels_.data(), size_));
    size_ = 0;
  }

 private:
  static constexpr Index kPixels = 48;  // Whole blocks of any height.

  const Flush& flush_;
  std::array<RowStart, kPixels> pixels_;
  Index size_ = 0;
};

struct ConvTile {
  const ConvTiling& tiling;
  Index box_number;
  Box box;
  Range groups;
  Range columns;
  std::byte* scratch;

  ConvTile(const ConvTiling& whole, Index tile, std::byte* memory)
      : tiling(whole),
        box_number(tile / whole.channel_tiles()),
        box(whole.boxes[box_number]),
        groups(whole.groups[tile / whole.columns.count() % whole.groups.count()]),
        columns(whole.columns[tile % whole.columns.count()]),
        scratch(memory) {}

  /// Their rows are [taps, slice].
  Panels panels(Range slice) const {
    return {reinterpret_cast<float*>(scratch), groups.size(), columns.size(),
            tiling.taps() * slice.size()};
  }

  Runs no_runs() const { return {reinterpret_cast<Run*>(scratch + tiling.panel_bytes()), 1}; }

  /// The first result channel in one of the tile's groups.
  Index column(Index group) const { return (groups.begin + group) * tiling.width + columns.begin; }

  /// Where a pixel's results start.
  Index result(Index row, Index line, Index position) const {
    const Index pixel = (row * tiling.lines.results + line) * tiling.positions.results + position;
    return pixel * tiling.result_pitch;
  }

  /// The same for its sources.
  Index source(Index row, Index line, Index position) const {
    const Index pixel = (row * tiling.lines.sources + line) * tiling.positions.sources + position;
    return pixel * tiling.source_pitch;
  }

  /// The terms of a rectangle's pixels, in so many channels.
  Runs runs_of(const Stretch& down, const Stretch& across, Index channels) const {
    const Axis& lines = tiling.lines;
    const Axis& positions = tiling.positions;
    const Index line_step = lines.tap_step();
    const Index step = positions.tap_step();
    const Index line_distance = source(0, line_step * lines.dilation / lines.phases, 0);
    const Index distance = source(0, 0, step * positions.dilation / positions.phases);
    Runs runs = no_runs();
    for (Index i = 0; i < down.taps; ++i) {
      for (Index j = 0; j < across.taps; ++j) {
        const Index tap =
            (down.first_tap + i * line_step) * positions.kernel + across.first_tap + j * step;
        runs.add({i * line_distance + j * distance, tap * channels, channels});
      }
    }
    return runs;
  }

  /// Calls visit(pixels, runs) until each pixel of the box has had its turn.
  template <class Visit>
  void for_each_strip(Index channels, const Visit& visit) const {
    const Axis& lines = tiling.lines;
    const Axis& positions = tiling.positions;
    const RowStart step{source(0, 0, positions.stride), result(0, 0, positions.phases)};
    lines.for_each_stretch(box.lines, [&](const Stretch& down) HWY_ATTR {
      positions.for_each_stretch(box.positions, [&](const Stretch& across) HWY_ATTR {
        const Runs runs = runs_of(down, across, channels);
        const auto flush = [&](std::span<const RowStart> pixels) HWY_ATTR { visit(pixels, runs); };
        const bool reads = down.taps > 0 && across.taps > 0;
        Strips strips(flush);
        for (Index row = box.rows.begin; row < box.rows.end; ++row) {
          for (Index i = 0; i < down.count; ++i) {
            strips.add({reads ? source(row, down.source + i * lines.stride, across.source) : 0,
                        result(row, down.first + i * lines.phases, across.first)},
                       {reads ? step.source : 0, step.result}, across.count);
          }
        }
        strips.finish();
      });
    });
  }
};

}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
