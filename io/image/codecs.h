// The reader and writer of each image format, and what they share.
//
// They throw InputError with the cause alone, and the callers in image.cpp add the file's name.
#pragma once

#include <covey/error.h>

#include <cstring>
#include <string_view>
#include <type_traits>

#include "io/descriptor.h"
#include "io/image/image.h"

namespace covey::io {

using FileBytes = std::span<const std::byte>;

Image decode_png(FileBytes bytes);
Image decode_jpeg(FileBytes bytes);
Image decode_tiff(FileBytes bytes);
Image decode_bmp(FileBytes bytes);

ImageSize measure_png(FileBytes bytes);
ImageSize measure_jpeg(FileBytes bytes);
ImageSize measure_tiff(FileBytes bytes);
ImageSize measure_bmp(FileBytes bytes);

/// Throws ImageTooLarge if that is so, and leaves other faults to the decoder. It reads the
/// directory alone, which usually lies at the end of the file.
void check_tiff_size(const Descriptor& descriptor, std::int64_t file_size);

std::vector<std::byte> encode_png(const Image& image);
std::vector<std::byte> encode_tiff(const Image& image);

// `kind` is the format's name, such as "PNG".
[[noreturn]] void refuse_cut_short(std::string_view kind);
[[noreturn]] void refuse_damaged(std::string_view kind, std::string_view detail);
/// For a sound file with a `feature`, such as "CIELAB colour", that is not read.
[[noreturn]] void refuse_variant(std::string_view kind, std::string_view feature);

/// For a header that claims more than a limit allows.
class ImageTooLarge : public InputError {
 public:
  using InputError::InputError;
};

/// What a header says, to be checked before any memory is taken on its word.
struct ClaimedSize {
  std::int64_t height = 0;
  std::int64_t width = 0;
  double pixel_bytes = 0;  ///< As stored, before compression.
  double best_ratio = 1;   ///< The most that the file's compression can reach.
};

constexpr double kBestDeflateRatio = 1032;  ///< A match of 258 bytes in 2 bits.

/// Refuses a picture that is empty, above kMaxPixels, or more than `file` could hold.
void check_size(std::string_view kind, const ClaimedSize& claim, FileBytes file);

/// The orientation, 1 to 8, in an EXIF block that starts at its TIFF header. It is 1 where the
/// block has none or is damaged, since the picture is still good.
int exif_orientation(FileBytes exif);

/// Undoes an EXIF or TIFF orientation.
Image upright(Image stored, int orientation);

/// The size that upright() gives. It refuses what check_size() would for the size alone.
ImageSize upright_size(std::string_view kind, std::int64_t height, std::int64_t width,
                       int orientation);

inline std::string_view as_text(FileBytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

enum class ByteOrder { little, big };

/// The unsigned number in `size` bytes, at most 4, which the caller knows to lie within `bytes`.
inline std::uint32_t number_at(FileBytes bytes, std::size_t offset, std::size_t size,
                               ByteOrder order) {
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t next = order == ByteOrder::big ? i : size - 1 - i;
    value = value << 8 | std::to_integer<std::uint32_t>(bytes[offset + next]);
  }
  return value;
}

/// Number `index` of a row that packs them in `bits` bits each, at most 16, highest bit first.
inline std::uint32_t packed_at(FileBytes row, std::size_t index, std::size_t bits) {
  const std::size_t skipped = index * bits % 8;
  const std::size_t size = (skipped + bits + 7) / 8;
  const std::uint32_t window = number_at(row, index * bits / 8, size, ByteOrder::big);
  return window >> (size * 8 - skipped - bits) & ((1U << bits) - 1);
}

// Samples lie in bytes of any alignment, so they are copied rather than cast.

template <typename Sample>
Sample load_sample(const std::byte* samples, std::int64_t index) {
  Sample value;
  std::memcpy(&value, samples + index * std::int64_t{sizeof(Sample)}, sizeof(Sample));
  return value;
}

template <typename Sample>
void store_sample(std::byte* samples, std::int64_t index, Sample value) {
  std::memcpy(samples + index * std::int64_t{sizeof(Sample)}, &value, sizeof(Sample));
}

/// Rounds a value from black to white, unless samples are floats.
template <typename Sample, typename Real>
Sample nearest_sample(Real value) {
  constexpr Real kRounding = std::is_integral_v<Sample> ? 0.5F : 0.0F;
  return static_cast<Sample>(value + kRounding);
}

/// Calls `action` with the value of white, whose type is that of the format's samples.
template <typename Action>
void with_white(const ImageFormat& format, const Action& action) {
  if (format.sample_bytes == 1) return action(std::uint8_t{0xFF});
  if (format.sample_bytes == 2) return action(std::uint16_t{0xFFFF});
  action(1.0F);
}

inline Image black_image(const ImageFormat& format) {
  return {format, std::vector<std::byte>(static_cast<std::size_t>(format.bytes()))};
}

/// Throws Error unless `bytes` is the size of a picture of that format.
void check_samples(const ImageFormat& format, std::size_t bytes);

}  // namespace covey::io
