// Converts a picture's samples to and from floats, and drops its alpha.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <type_traits>

#include "io/image/codecs.h"

namespace covey::io {

void check_samples(const ImageFormat& format, std::size_t bytes) {
  const auto [height, width, channels, depth] = format;
  if (std::min({height, width, channels}) < 1 || (depth != 1 && depth != 2 && depth != 4) ||
      format.bytes() != static_cast<std::int64_t>(bytes)) {
    throw Error(fmt::format("{} bytes are not an image of [{}, {}, {}] samples of {} bytes", bytes,
                            height, width, channels, depth));
  }
}

Image without_alpha(Image image) {
  ImageFormat& format = image.format;
  if (format.channels != 2 && format.channels != 4) return image;
  check_samples(format, image.samples.size());
  const std::int64_t pixels = std::int64_t{format.height} * format.width;
  const std::int64_t colours = --format.channels;
  std::byte* const samples = image.samples.data();
  with_white(format, [&]<typename Sample>(Sample /*white*/) {
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (std::int64_t i = pixel * colours; i < (pixel + 1) * colours; ++i) {
        store_sample(samples, i, load_sample<Sample>(samples, i + pixel));
      }
    }
  });
  image.samples.resize(static_cast<std::size_t>(format.bytes()));
  return image;
}

std::vector<float> to_floats(const ImageFormat& format, std::span<const std::byte> samples) {
  check_samples(format, samples.size());
  const std::int64_t count = format.samples();
  std::vector<float> values(static_cast<std::size_t>(count));
  with_white(format, [&]<typename Sample>(Sample white) {
    for (std::int64_t i = 0; i < count; ++i) {
      values[i] = static_cast<float>(load_sample<Sample>(samples.data(), i)) / white;
    }
  });
  return values;
}

Image from_floats(const ImageFormat& format, std::span<const float> values) {
  check_samples(format, values.size() * format.sample_bytes);
  Image image = black_image(format);
  std::byte* const samples = image.samples.data();
  with_white(format, [&]<typename Sample>(Sample white) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if constexpr (std::is_integral_v<Sample>) {
        const float clamped = values[i] > 0 ? std::min(values[i], 1.0F) : 0;  // NaN is black.
        store_sample(samples, i, nearest_sample<Sample>(clamped * white));
      } else {
        store_sample(samples, i, values[i]);
      }
    }
  });
  return image;
}

}  // namespace covey::io
