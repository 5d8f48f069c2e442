// The public calls that read and write pictures.
#include "io/image/image.h"

#include <covey/error.h>
#include <covey/image.h>
#include <fmt/core.h>

#include <algorithm>

namespace covey {

Image read_image(const std::filesystem::path& file) {
  const auto [format, samples] = io::without_alpha(io::read_image(file));
  return {
      .pixels = {{format.height, format.width, format.channels}, io::to_floats(format, samples)},
      .bits = 8 * format.sample_bytes};
}

void write_image(const std::filesystem::path& file, const Image& image) {
  const auto& [shape, values] = image.pixels;
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("{}: {}", file.string(), cause));
  };
  const auto fits = [](std::int64_t size) { return size >= 1 && size <= io::kMaxPixels; };
  if (shape.size() != 3 || !std::ranges::all_of(shape, fits) || shape[2] > 4) {
    refuse(fmt::format("an image is [height, width, 1 to 4 channels], not {}", to_string(shape)));
  }
  if (element_count(shape) != std::ssize(values)) {
    refuse(fmt::format("an image of {} has {} values, not {}", to_string(shape),
                       element_count(shape), values.size()));
  }
  if (image.bits != 8 && image.bits != 16 && image.bits != 32) {
    refuse(fmt::format("an image has 8, 16 or 32 bits, not {}", image.bits));
  }
  const io::ImageFormat format{static_cast<std::int32_t>(shape[0]),
                               static_cast<std::int32_t>(shape[1]),
                               static_cast<std::int32_t>(shape[2]), image.bits / 8};
  io::write_image(file, io::from_floats(format, values));
}

}  // namespace covey
