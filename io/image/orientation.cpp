// Finds how a camera was held, and turns its picture upright.
#include <algorithm>
#include <utility>

#include "io/image/codecs.h"

namespace covey::io {

int exif_orientation(FileBytes exif) {
  constexpr std::uint32_t kOrientationTag = 274;
  constexpr std::uint32_t kLongType = 4;
  constexpr std::size_t kEntryBytes = 12;  // tag (2), type (2), count (4), value (4)
  const ByteOrder order = as_text(exif).starts_with("MM") ? ByteOrder::big : ByteOrder::little;
  const auto number = [&](std::size_t offset, std::size_t size) {
    return offset + size <= exif.size() ? number_at(exif, offset, size, order) : 0;
  };
  if (number(2, 2) != 42) return 1;
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const std::uint32_t value = number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

ImageSize upright_size(std::string_view kind, std::int64_t height, std::int64_t width,
                       int orientation) {
  check_size(kind, {.height = height, .width = width}, {});
  if (orientation >= 5 && orientation <= 8) std::swap(height, width);
  return {static_cast<std::int32_t>(height), static_cast<std::int32_t>(width)};
}

Image upright(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  ImageFormat format = stored.format;
  // Where the upright picture starts in the stored one, and its steps there, in samples.
  std::int64_t origin = 0;
  std::int64_t across = format.channels;
  std::int64_t down = across * format.width;
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
    origin += (format.width - 1) * across;
    across = -across;
  }
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
    origin += (format.height - 1) * down;
    down = -down;
  }
  if (orientation >= 5) {
    std::swap(across, down);
    std::swap(format.height, format.width);
  }

  // Bands of columns keep the rows that a quarter turn reads in the cache.
  constexpr std::int64_t kBand = 64;
  Image turned = black_image(format);
  with_white(format, [=, from = stored.samples.data(),
                      to = turned.samples.data()]<typename Sample>(Sample /*white*/) {
    const std::int64_t width = format.width;
    for (std::int64_t left = 0; left < width; left += kBand) {
      for (std::int64_t y = 0; y < format.height; ++y) {
        for (std::int64_t c = 0; c < format.channels; ++c) {
          for (std::int64_t x = left; x < std::min(left + kBand, width); ++x) {
            store_sample(to, (y * width + x) * format.channels + c,
                         load_sample<Sample>(from, origin + y * down + x * across + c));
          }
        }
      }
    }
  });
  return turned;
}

}  // namespace covey::io
