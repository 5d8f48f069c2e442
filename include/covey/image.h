// Pictures in memory, and their files.
#pragma once

#include <covey/shape.h>

#include <filesystem>

namespace covey {

struct Image {
  Array pixels{};  ///< [height, width, channels]. Black is 0 and white is 1.
  int bits = 8;    ///< Of each sample in its file: 8, 16, or 32 for floats.
};

/// Reads a PNG, JPEG, TIFF or BMP file, upright and without its alpha channel.
Image read_image(const std::filesystem::path& file);

/// Writes a PNG or a TIFF, as the name says, at the image's depth. Only a TIFF holds floats.
void write_image(const std::filesystem::path& file, const Image& image);

}  // namespace covey
