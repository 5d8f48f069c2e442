// The reference for jittering images and their boxes.
#pragma once

#include <cmath>

#include "kernels/jitter.h"

namespace covey::kernels::reference {

/// Where the centre of a shown pixel lies, with the centres of the image's at whole numbers.
inline double source_of(const Stretched& axis, Index pixel) {
  const double share = (static_cast<double>(pixel) + 0.5) / axis.whole;
  return axis.begin + (axis.mirrored ? 1 - share : share) * axis.size - 0.5;
}

template <class Real>
Real recolored(const JitterImages& args, const JitterDraw& draw, const Real* pixel, Index channel) {
  const Real gray = args.channels == 3
                        ? kGrayOfRed * pixel[0] + kGrayOfGreen * pixel[1] + kGrayOfBlue * pixel[2]
                        : pixel[channel];
  const Real* normal = args.normal.as<Real>();
  return draw.brightness * (gray + draw.saturation * (pixel[channel] - gray)) * normal[channel] +
         normal[args.channels + channel];
}

template <class Real>
void compute(const JitterImages& args) {
  const Index lines = args.window.lines;
  const Index positions = args.window.positions;
  Real* y = args.y.as<Real>();
  for (Index row = 0; row < args.batch; ++row) {
    const JitterDraw draw = args.window.draw(*args.cursor.data(), row);
    for (Index i = 0; i < lines * positions; ++i, y += args.channels) {
      const double down = source_of(draw.down, i / positions);
      const double across = source_of(draw.across, i % positions);
      std::fill_n(y, args.channels, 0);
      for (Index corner = 0; corner < 4; ++corner) {
        const Index line = static_cast<Index>(std::floor(down)) + corner / 2;
        const Index position = static_cast<Index>(std::floor(across)) + corner % 2;
        if (line < 0 || line >= lines || position < 0 || position >= positions) continue;
        const auto weight =
            static_cast<Real>((1 - std::abs(down - line)) * (1 - std::abs(across - position)));
        const Real* pixel =
            args.x.as<Real>() + ((row * lines + line) * positions + position) * args.channels;
        for (Index c = 0; c < args.channels; ++c) y[c] += weight * recolored(args, draw, pixel, c);
      }
    }
  }
}

template <class Real>
void compute(const JitterBoxes& args) {
  for (Index slot = 0; slot < args.batch * args.slots; ++slot) {
    const JitterDraw draw = args.window.draw(*args.cursor.data(), slot / args.slots);
    const Real* box = args.boxes.as<Real>() + slot * BoxField::count;
    Real* moved = args.moved.as<Real>() + slot * BoxField::count;
    Real area = 1;
    Real shown_area = 1;
    for (const int low : {BoxField::left, BoxField::top}) {
      const int high = low + BoxField::right;
      const Stretched& axis = low == BoxField::left ? draw.across : draw.down;
      const auto place = [&](Real share) {
        const Real pixel = std::clamp<Real>(share * axis.whole - axis.begin, 0, axis.size);
        return axis.mirrored ? axis.size - pixel : pixel;
      };
      const Real from = place(box[axis.mirrored ? high : low]);
      const Real to = place(box[axis.mirrored ? low : high]);
      area *= (box[high] - box[low]) * axis.whole;
      shown_area *= std::max<Real>(to - from, 0);
      moved[low] = from / axis.size;
      moved[high] = to / axis.size;
    }
    moved[BoxField::label] = box[BoxField::label];
    if (shown_area == 0 || shown_area < kLeastShown * area) std::fill_n(moved, +BoxField::count, 0);
  }
}

}  // namespace covey::kernels::reference
