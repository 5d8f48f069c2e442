// The reference maximum and mean over sliding windows, and their gradients.
#pragma once

#include <cmath>

#include "kernels/window_pool.h"

namespace covey::kernels::reference {

/// Calls visit(input, place) for the inputs in the window of one output, line by line. `input` is
/// an index into x, and `place` is line * positions + position.
template <class Visit>
void for_each_input(const WindowShape& shape, Index output, const Visit& visit) {
  const Index window = output / shape.channels;
  const Index row = window / shape.out_positions() / shape.out_lines();
  const Index out_line = window / shape.out_positions() % shape.out_lines();
  const Index out_position = window % shape.out_positions();
  for (Index tap = 0; tap < shape.kernel_lines * shape.kernel; ++tap) {
    const Index line = out_line * shape.line_stride - shape.line_padding + tap / shape.kernel;
    const Index position = out_position * shape.stride - shape.padding + tap % shape.kernel;
    if (line < 0 || line >= shape.lines || position < 0 || position >= shape.positions) continue;
    const Index place = line * shape.positions + position;
    visit((row * shape.lines * shape.positions + place) * shape.channels + output % shape.channels,
          place);
  }
}

template <class Real>
void compute(const MaxPool& args) {
  for (Index i = 0; i < args.shape.outputs(); ++i) {
    Real best = 0;
    Index where = -1;
    for_each_input(args.shape, i, [&](Index input, Index place) {
      const Real value = args.x.as<Real>()[input];
      if (where >= 0 && (value <= best || std::isnan(best))) return;
      best = value;
      where = place;
    });
    args.y.as<Real>()[i] = best;
    if (args.where) args.where.data()[i] = static_cast<std::int32_t>(where);
  }
}

template <class Real>
void compute(const MaxPoolGradient& args) {
  std::fill_n(args.dx.as<Real>(), args.shape.inputs(), Real{0});
  for (Index i = 0; i < args.shape.outputs(); ++i) {
    for_each_input(args.shape, i, [&](Index input, Index place) {
      if (place == args.where.data()[i]) args.dx.as<Real>()[input] += args.dy.as<Real>()[i];
    });
  }
}

template <class Real>
void compute(const MeanPool& args) {
  const auto taps = static_cast<Real>(args.shape.kernel_lines * args.shape.kernel);
  for (Index i = 0; i < args.shape.outputs(); ++i) {
    Real sum = 0;
    for_each_input(args.shape, i,
                   [&](Index input, Index /*place*/) { sum += args.x.as<Real>()[input]; });
    args.y.as<Real>()[i] = sum / taps;
  }
}

template <class Real>
void compute(const MeanPoolGradient& args) {
  const auto taps = static_cast<Real>(args.shape.kernel_lines * args.shape.kernel);
  std::fill_n(args.dx.as<Real>(), args.shape.inputs(), Real{0});
  for (Index i = 0; i < args.shape.outputs(); ++i) {
    for_each_input(args.shape, i, [&](Index input, Index /*place*/) {
      args.dx.as<Real>()[input] += args.dy.as<Real>()[i] / taps;
    });
  }
}

}  // namespace covey::kernels::reference
