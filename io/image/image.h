// Pictures as their files hold them: reading, writing and resizing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace covey::io {

/// The most pixels that a file may hold: 16,384 x 16,384.
constexpr std::int64_t kMaxPixels = std::int64_t{1} << 28;

struct ImageSize {
  std::int32_t height = 0;
  std::int32_t width = 0;

  bool operator==(const ImageSize&) const = default;
};

struct ImageFormat {
  std::int32_t height = 0;
  std::int32_t width = 0;
  std::int32_t channels = 0;  ///< From a file: 1 gray, 2 gray and alpha, 3 RGB, 4 RGB and alpha.
  std::int32_t sample_bytes = 0;  ///< 1 and 2 are unsigned integers, and 4 is a float.

  std::int64_t samples() const { return std::int64_t{height} * width * channels; }
  std::int64_t bytes() const { return samples() * sample_bytes; }
  bool operator==(const ImageFormat&) const = default;
};

struct Image {
  ImageFormat format{};
  std::vector<std::byte> samples{};  ///< [height, width, channels], in this machine's byte order.
};

/// Whether the name ends as that of a PNG, JPEG, TIFF or BMP file does, in any letter case.
bool has_image_extension(const std::filesystem::path& file);

/// Tells the format by the content. The picture comes upright, by its EXIF or TIFF orientation.
/// Palettes are expanded, CMYK and YCbCr become RGB, fewer than 8 bits are scaled to 8 and 9 to 15
/// bits to 16, and no gamma or profile is applied. A TIFF gives its first page, and its signed and
/// 32-bit integers become floats of the same value. Throws InputError, "NAME: CAUSE", also for a
/// file that is cut short. Any number of threads may decode at once, and nothing is printed.
Image decode_image(std::span<const std::byte> bytes, const std::string& name);
Image read_image(const std::filesystem::path& file);

/// The upright size that decode_image would give, from the headers alone.
ImageSize image_size(std::span<const std::byte> bytes, const std::string& name);

/// Writes a PNG or a TIFF atomically, as the name says.
void write_image(const std::filesystem::path& file, const Image& image);

/// Drops the alpha channel of an image with 2 or 4 channels.
Image without_alpha(Image image);

/// Stretches to that size with a triangle filter that widens as it shrinks, as Pillow's bilinear
/// and PyTorch's with antialiasing do. It takes any number of channels, and keeps the depth.
Image resized(const ImageFormat& format, std::span<const std::byte> samples, std::int32_t height,
              std::int32_t width);

/// Samples as floats, with white at 1; and back, clamped and rounded unless they are floats.
std::vector<float> to_floats(const ImageFormat& format, std::span<const std::byte> samples);
Image from_floats(const ImageFormat& format, std::span<const float> values);

}  // namespace covey::io
