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

#include "kernels/cpu/conv_geometry.h"
#include "kernels/cpu/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {

/// The sizes of a convolution or of its data gradient, and how it is cut into tiles.
struct ConvTiling {
  static constexpr Index kMostPanelRows = 3072;  ///< In all panels: 192 KiB with AVX2.
  static constexpr Index kLeastPixels = 192;     ///< To repay packing the weights.
  static constexpr Index kWholePixels = 512;     ///< So few stay in one box.
  static constexpr Index kMostPixels = 1024;
  static constexpr Index kFarPitch = 512;    ///< In floats: half a page.
  static constexpr Index kStripPixels = 48;  ///< Half of it is whole blocks of any height.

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

  /// Pixels that lie far apart share their cache sets, so fewer of them fit.
  Index strip_pixels() const {
    return std::max(source_pitch, result_pitch) >= kFarPitch ? kStripPixels / 2 : kStripPixels;
  }

  /// The scratch holds the panels, then two lists of runs.
  Index panel_bytes() const {
    const Panels most{nullptr, groups.largest(), columns.largest(), taps() * slices.largest()};
    return kFloatBytes * most.floats();
  }
  Index scratch_bytes() const { return panel_bytes() + 2 * taps() * Index{sizeof(Run)}; }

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
    // Each box packs the weights anew, so more tiles come from the channels before the boxes get
    // small. In a strided data gradient a pixel uses only its phase's share of the weights.
    const Index pixels = shape.rows * lines.results * positions.results;
    const Index pixels_per_weight = pixels / (lines.phases * positions.phases);
    const Index most_boxes = pixels <= kWholePixels ? 1 : pixels / kLeastPixels;
    const Index cheap_boxes = std::clamp<Index>(pixels_per_weight / kLeastPixels, 1, most_boxes);
    const Index wanted = wanted_tiles(shape);
    const Index in_group = ceil_div(width, kPanelWidth);
    const Index panels = std::min(kMostPanelRows / (taps() * slices.largest()),
                                  shape.groups * in_group / ceil_div(wanted, cheap_boxes));
    groups = Cut(shape.groups, panels / in_group);
    columns = Cut(width, panels * kPanelWidth, kPanelWidth);
    const Index count = std::max(std::min(ceil_div(wanted, channel_tiles()), most_boxes),
                                 std::min(pixels_per_weight / kMostPixels,
                                          shape.flops() / kLeastTileFlops / channel_tiles()));
    boxes = Boxes(shape.rows, lines.results, positions.results, ceil_div(pixels, count));
  }
};

/// The pixels that two stretches span, in every row of a box.
struct Rectangle {
  Stretch down;
  Stretch across;
  Index line_distance = 0;  ///< In sources, from a tap to the next. So is the other.
  Index distance = 0;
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

  /// Lists with an odd and an even number lie apart.
  Runs no_runs(Index number) const {
    return {reinterpret_cast<Run*>(scratch + tiling.panel_bytes()) + number % 2 * tiling.taps(), 1};
  }

  /// The result channels of all its groups. It has whole groups or only one, so they are adjacent.
  Range channels() const { return {column(0), column(0) + groups.size() * columns.size()}; }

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
  Runs runs_of(const Rectangle& rectangle, Index channels, Index number) const {
    const auto& [down, across, line_distance, distance] = rectangle;
    const Index line_step = tiling.lines.tap_step();
    const Index step = tiling.positions.tap_step();
    Runs runs = no_runs(number);
    for (Index i = 0; i < down.taps; ++i) {
      for (Index j = 0; j < across.taps; ++j) {
        const Index tap = (down.first_tap + i * line_step) * tiling.positions.kernel +
                          across.first_tap + j * step;
        runs.add({source(0, i * line_distance, j * distance), tap * channels, channels});
      }
    }
    return runs;
  }
};

}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
