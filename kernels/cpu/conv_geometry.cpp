// The index arithmetic of the CPU convolution, which is the same for every vector target.
#include "kernels/cpu/conv_geometry.h"

#include <numeric>

namespace covey::kernels::cpu {

Cut::Cut(Index size, Index most, Index grain)
    : size_(size),
      grain_(grain),
      grains_(ceil_div(size, grain)),
      count_(size <= most ? 1 : ceil_div(grains_, std::max<Index>(most / grain, 1))) {}

Boxes::Boxes(Index rows, Index lines, Index positions, Index most_pixels)
    : rows_(rows, most_pixels / (lines * positions)),
      lines_(lines, most_pixels / positions),
      positions_(positions, most_pixels) {}

Box Boxes::operator[](Index box) const {
  const Index line = box / positions_.count();
  return {rows_[line / lines_.count()], lines_[line % lines_.count()],
          positions_[box % positions_.count()]};
}

Axis Axis::of_lines(const ConvShape& shape) {
  return {shape.out_lines(), shape.lines,         shape.kernel_lines,
          shape.line_stride, shape.line_dilation, -shape.line_padding};
}

Axis Axis::of_positions(const ConvShape& shape) {
  return {shape.out_positions(), shape.positions, shape.kernel,
          shape.stride,          shape.dilation,  -shape.padding};
}

Axis Axis::reversed() const {
  return {.results = sources,
          .sources = results,
          .kernel = kernel,
          .dilation = dilation,
          .origin = -origin - (kernel - 1) * dilation,
          .phases = stride};
}

Index Axis::tap_step() const { return phases / std::gcd(phases, dilation); }

Stretch Axis::stretch(Index first, Index end) const {
  Stretch found{.first = first};
  Index room = (end - first) * stride;  // How far the sources can move before a tap comes or goes.
  for (Index tap = 0; tap < kernel; ++tap) {
    Index source = first * stride + origin + tap * dilation;
    if (phases > 1) {
      if (source % phases != 0) continue;
      source /= phases;
    }
    if (source >= sources) break;
    room = std::min(room, source < 0 ? -source : sources - source);
    if (source >= 0 && found.taps++ == 0) {
      found.first_tap = tap;
      found.source = source;
    }
  }
  found.count = std::min(ceil_div(room, stride), ceil_div(end - first, phases));
  return found;
}

Range Axis::inside(Range range, Index tap) const {
  const auto first_reaching = [&](Index source) {
    const Index distance = std::max<Index>(source - origin - tap * dilation, 0);
    return std::clamp(ceil_div(distance, stride), range.begin, range.end);
  };
  return {first_reaching(0), first_reaching(sources)};
}

}  // namespace covey::kernels::cpu
