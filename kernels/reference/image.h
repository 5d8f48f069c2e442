// The reference for gathering images and adding noise.
#pragma once

#include <cmath>
#include <cstring>
#include <numbers>

#include "kernels/image.h"

namespace covey::kernels::reference {

template <class Sample>
float read_sample(const std::uint8_t* image, Index index) {
  Sample sample{};
  std::memcpy(&sample, image + index * sizeof(Sample), sizeof(Sample));
  return sample;
}

/// One of the batch's channels at a pixel of the image, before `unit`.
template <class Real>
Real sample_at(const GatherImages& args, const ImageRange& image, Index line, Index position,
               Index channel) {
  if (line < 0 || line >= image.lines || position < 0 || position >= image.positions) return 0;
  const auto sample = [&](Index own_channel) -> Real {
    const std::uint8_t* bytes = args.table.data() + image.start;
    const Index index = (line * image.positions + position) * image.channels + own_channel;
    if (image.sample_bytes == 1) return read_sample<std::uint8_t>(bytes, index);
    if (image.sample_bytes == 2) return read_sample<std::uint16_t>(bytes, index);
    return read_sample<float>(bytes, index);
  };
  if (image.channels == args.channels) return sample(channel);
  if (image.channels == 1) return sample(0);
  return kGrayOfRed * sample(0) + kGrayOfGreen * sample(1) + kGrayOfBlue * sample(2);
}

template <class Real>
void compute(const GatherImages& args) {
  const Real* normal = args.normal.as<Real>();
  Real* y = args.y.as<Real>();
  for (Index row = 0; row < args.batch; ++row) {
    const ImageRange& image = args.ranges.data()[args.rows.data()[row]];
    const Placement at = args.window.place(*args.cursor.data(), row, image);
    for (Index l = 0; l < args.window.lines; ++l) {
      for (Index p = 0; p < args.window.positions; ++p) {
        const Index line = at.line + l * at.line_by_line + p * at.line_by_position;
        const Index position = at.position + l * at.position_by_line + p * at.position_by_position;
        for (Index c = 0; c < args.channels; ++c) {
          const Real value = sample_at<Real>(args, image, line, position, c) * image.unit();
          *y++ = normal != nullptr ? value * normal[c] + normal[args.channels + c] : value;
        }
      }
    }
  }
}

template <class Real>
void compute(const AddNoise& args) {
  constexpr Index kBlocks = kNoiseGroup / 4;
  for (Index i = 0; i < args.count; ++i) {
    const auto block = static_cast<std::uint32_t>(i / kNoiseGroup * kBlocks + i % kBlocks);
    const RandomBlock words = noise_words(*args.cursor.data(), args.stream, block);
    const Index quarter = i % kNoiseGroup / kBlocks;
    const Real radius = std::sqrt(-2 * std::log(Real{open_unit(words[quarter / 2 * 2])}));
    const Real angle = 2 * std::numbers::pi_v<Real> * open_unit(words[quarter / 2 * 2 + 1]);
    const Real draw = radius * (quarter % 2 == 0 ? std::cos(angle) : std::sin(angle));
    args.y.as<Real>()[i] = args.x.as<Real>()[i] + *args.deviation.as<Real>() * draw;
  }
}

}  // namespace covey::kernels::reference
