// The copy of x that a convolution's weight gradient reads. Included once for each Highway target.
//
// A plane holds the channels of one block for all pixels of a box. The rows of the batch are
// innermost, and positions are sorted by their phase of the stride. So a tap's terms form one run
// for each line, which is long even on the smallest maps.
#if defined(COVEY_CPU_CONV_PLANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_CPU_CONV_PLANES_INL
#undef COVEY_CPU_CONV_PLANES_INL
#else
#define COVEY_CPU_CONV_PLANES_INL
#endif

#include <cstring>

#include "kernels/cpu/conv_geometry.h"
#include "kernels/cpu/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {

inline constexpr Index kPlanePitch = 8;  // Floats for each pixel, of which kBlockRows are used.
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

  Index source(Index kept) const { return first + kept * pick; }

  /// Those that are kept of the sources from 0 to `end`.
  Range kept_before(Index end) const {
    const auto from = [&](Index place) {
      return std::min(ceil_div(std::max<Index>(place - first, 0), pick), count);
    };
    return {from(0), from(end)};
  }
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

  /// Where a kept position lies in its line.
  Index place(Index kept) const {
    if (positions.stride == 1) return kept * position_step;
    return kept % positions.stride * phase_step + kept / positions.stride * position_step;
  }

  /// What the box's first window reads at that tap.
  Index tap(Index kernel_line, Index kernel_position) const {
    return kernel_line * lines.dilation * line_step + place(kernel_position * positions.dilation);
  }
};

/// Copies `count` pixels into one plane. It moves kPlanePitch floats for each, whatever the unused
/// ones hold, but reads nothing from `end` on.
HWY_INLINE void copy_to_plane(Rows<const float> from, Index count, const float* end,
                              Rows<float> to) {
  const Index left = end - from.data;
  if ((count - 1) * from.pitch + kPlanePitch <= left) {
    for (Index i = 0; i < count; ++i) {
      std::memcpy(to.data + i * to.pitch, from.data + i * from.pitch, kPlanePitch * kFloatBytes);
    }
    return;
  }
  for (Index i = 0; i < count; ++i) {
    std::copy_n(from.data + i * from.pitch, std::min(kPlanePitch, left - i * from.pitch),
                to.data + i * to.pitch);
  }
}

}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
