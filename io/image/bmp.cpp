// Reads BMP files: Windows' and OS/2's headers, palettes, run lengths and bit fields.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "io/image/codecs.h"

namespace covey::io {
namespace {

enum class BmpCoding { plain, runs8, runs4, fields, jpeg, png, alpha_fields };

struct BmpHeader {
  std::int32_t height = 0;
  std::int32_t width = 0;
  bool top_down = false;
  std::size_t bits = 0;  ///< Of a pixel.
  BmpCoding coding = BmpCoding::plain;
  std::array<std::uint32_t, 4> masks{};  ///< Red, green, blue, and alpha or 0.
  FileBytes palette{};                   ///< Entries that begin with blue, green, red.
  std::size_t entry_bytes = 0;
  FileBytes pixels{};

  bool has_runs() const { return coding == BmpCoding::runs8 || coding == BmpCoding::runs4; }
  std::size_t row_bytes() const { return (width * bits + 7) / 8; }
  std::size_t stride() const { return (row_bytes() + 3) / 4 * 4; }
  /// Row `y`, counted from the top.
  FileBytes row(std::int32_t y) const {
    return pixels.subspan((top_down ? y : height - 1 - y) * stride(), row_bytes());
  }
};

std::uint32_t bmp_number(FileBytes bytes, std::size_t offset, std::size_t size) {
  if (offset + size > bytes.size()) refuse_cut_short("BMP");
  return number_at(bytes, offset, size, ByteOrder::little);
}

void check_bmp_coding(const BmpHeader& header) {
  const std::size_t bits = header.bits;
  const auto coding = header.coding;
  if (coding == BmpCoding::jpeg || coding == BmpCoding::png) {
    refuse_variant("BMP", bits == 24 ? "OS/2's 24-bit runs" : "a JPEG or PNG inside");
  }
  if (coding == BmpCoding::fields && bits == 1) refuse_variant("BMP", "OS/2's Huffman coding");
  if (bits == 64) refuse_variant("BMP", "64 bits a pixel");
  const bool masked = coding == BmpCoding::fields || coding == BmpCoding::alpha_fields;
  if ((coding == BmpCoding::plain && (bits == 24 || (std::has_single_bit(bits) && bits <= 32))) ||
      (coding == BmpCoding::runs8 && bits == 8) || (coding == BmpCoding::runs4 && bits == 4) ||
      (masked && (bits == 16 || bits == 24 || bits == 32))) {
    return;
  }
  refuse_damaged(
      "BMP", fmt::format("{} bits a pixel with compression {}", bits, static_cast<int>(coding)));
}

std::array<std::uint32_t, 4> read_bmp_masks(const BmpHeader& header, FileBytes info,
                                            std::size_t info_size) {
  if (header.coding != BmpCoding::fields && header.coding != BmpCoding::alpha_fields) {
    if (header.bits == 16) return {0x7C00, 0x3E0, 0x1F, 0};
    return {0xFF0000, 0xFF00, 0xFF, 0};
  }
  // The masks follow a header of 40 bytes, and longer ones hold them at the same place.
  std::array<std::uint32_t, 4> masks{};
  const std::size_t count = info_size >= 56 || header.coding == BmpCoding::alpha_fields ? 4 : 3;
  for (std::size_t i = 0; i < count; ++i) masks[i] = bmp_number(info, 40 + 4 * i, 4);
  return masks;
}

BmpHeader read_bmp_header(FileBytes bytes) {
  constexpr std::size_t kFileHeaderBytes = 14;
  const std::size_t pixels_at = bmp_number(bytes, 10, 4);
  const FileBytes info = bytes.subspan(kFileHeaderBytes);
  const std::size_t info_size = bmp_number(info, 0, 4);
  const bool oldest = info_size == 12;  // OS/2 1.x, with sizes of 16 bits
  if (!oldest && (info_size < 16 || info_size > 124)) {
    refuse_damaged("BMP", fmt::format("its header claims {} bytes", info_size));
  }
  // OS/2 2.x may end its header anywhere, and leave the rest at zero.
  const auto field = [&](std::size_t offset, std::size_t size) {
    return offset + size <= info_size ? bmp_number(info, offset, size) : 0;
  };
  const std::int64_t width = static_cast<std::int32_t>(field(4, oldest ? 2 : 4));
  const std::int64_t height = static_cast<std::int32_t>(oldest ? field(6, 2) : field(8, 4));
  BmpHeader header{.top_down = height < 0,
                   .bits = field(oldest ? 10 : 14, 2),
                   .coding = static_cast<BmpCoding>(field(16, 4)),
                   .entry_bytes = oldest ? 3U : 4U};
  check_bmp_coding(header);
  // A run gives 255 pixels for 2 bytes.
  const double pixel_bytes = static_cast<double>(header.bits) / 8;
  check_size("BMP", {std::abs(height), width, pixel_bytes, header.has_runs() ? 128.0 : 1.0}, bytes);
  header.height = static_cast<std::int32_t>(std::abs(height));
  header.width = static_cast<std::int32_t>(width);
  header.masks = read_bmp_masks(header, info, info_size);

  const std::size_t palette_at = kFileHeaderBytes + info_size;
  if (pixels_at < palette_at) refuse_damaged("BMP", "its pixels start inside its header");
  if (pixels_at > bytes.size()) refuse_cut_short("BMP");
  header.pixels = bytes.subspan(pixels_at);
  if (!header.has_runs() &&
      header.pixels.size() < (header.height - 1) * header.stride() + header.row_bytes()) {
    refuse_cut_short("BMP");
  }
  if (header.bits <= 8) {
    std::size_t entries =
        std::min((pixels_at - palette_at) / header.entry_bytes, std::size_t{1} << header.bits);
    if (field(32, 4) != 0) entries = std::min<std::size_t>(entries, field(32, 4));
    if (entries == 0) refuse_damaged("BMP", "it has no palette");
    header.palette = bytes.subspan(palette_at, entries * header.entry_bytes);
  }
  return header;
}

/// Palette indices, top row first. Pixels that the runs skip are entry 0.
std::vector<std::uint8_t> expand_bmp_runs(const BmpHeader& header) {
  const std::size_t width = header.width;
  const std::size_t height = header.height;
  std::vector<std::uint8_t> indices(height * width);
  FileBytes rest = header.pixels;
  const auto take = [&](std::size_t count) {
    if (count > rest.size()) refuse_cut_short("BMP");
    return std::exchange(rest, rest.subspan(count)).first(count);
  };
  const auto take_number = [&] { return std::to_integer<std::size_t>(take(1)[0]); };
  std::size_t x = 0;
  std::size_t y = 0;
  const auto put = [&](std::uint32_t index) {
    // Some writers fill a row's padding too.
    if (x < width) indices[(header.top_down ? y : height - 1 - y) * width + x] = index;
    ++x;
  };

  while (y < height && (y + 1 < height || x < width)) {
    if (const std::size_t repeats = take_number(); repeats > 0) {
      const FileBytes pattern = take(1);
      for (std::size_t i = 0; i < repeats; ++i) {
        put(packed_at(pattern, i % (8 / header.bits), header.bits));
      }
    } else if (const std::size_t escape = take_number(); escape == 0) {  // the end of a row
      x = 0;
      ++y;
    } else if (escape == 1) {  // the end of the picture
      break;
    } else if (escape == 2) {  // a jump
      x += take_number();
      y += take_number();
    } else {  // that many pixels as they are, padded to two bytes
      const FileBytes literal = take((escape * header.bits + 15) / 16 * 2);
      for (std::size_t i = 0; i < escape; ++i) put(packed_at(literal, i, header.bits));
    }
  }
  return indices;
}

std::vector<std::uint8_t> unpack_bmp_indices(const BmpHeader& header) {
  std::vector<std::uint8_t> indices(static_cast<std::size_t>(header.height) * header.width);
  std::uint8_t* next = indices.data();
  for (std::int32_t y = 0; y < header.height; ++y) {
    const FileBytes row = header.row(y);
    for (std::int32_t x = 0; x < header.width; ++x) *next++ = packed_at(row, x, header.bits);
  }
  return indices;
}

/// A BMP has no other way to be gray than a palette of grays, so that gives one channel.
Image decode_bmp_palette(const BmpHeader& header) {
  std::array<std::array<std::byte, 3>, 256> colours{};
  bool gray = true;
  for (std::size_t i = 0; i < header.palette.size() / header.entry_bytes; ++i) {
    const FileBytes entry = header.palette.subspan(i * header.entry_bytes);
    colours[i] = {entry[2], entry[1], entry[0]};
    gray = gray && entry[0] == entry[1] && entry[1] == entry[2];
  }
  const auto indices = header.has_runs() ? expand_bmp_runs(header) : unpack_bmp_indices(header);
  Image image = black_image({header.height, header.width, gray ? 1 : 3, 1});
  std::byte* next = image.samples.data();
  for (const std::uint8_t index : indices) {
    next = gray ? std::copy_n(colours[index].data(), 1, next)
                : std::copy_n(colours[index].data(), 3, next);
  }
  return image;
}

Image decode_bmp_fields(const BmpHeader& header) {
  const bool deep = std::ranges::any_of(header.masks, [](auto m) { return std::popcount(m) > 8; });
  const int channels = header.masks[3] != 0 ? 4 : 3;
  const std::size_t size = header.bits / 8;
  Image image = black_image({header.height, header.width, channels, deep ? 2 : 1});
  const std::uint64_t white = deep ? 0xFFFF : 0xFF;
  for (int channel = 0; channel < channels; ++channel) {
    const std::uint32_t mask = header.masks[channel];
    if (mask == 0) continue;
    const int shift = std::countr_zero(mask);
    const std::uint32_t most = mask >> shift;
    std::int64_t next = channel;
    for (std::int32_t y = 0; y < header.height; ++y) {
      const FileBytes row = header.row(y);
      for (std::size_t at = 0; at < row.size(); at += size, next += channels) {
        std::uint64_t value = (number_at(row, at, size, ByteOrder::little) & mask) >> shift;
        if (most != white) value = value * white / most;
        if (deep) store_sample(image.samples.data(), next, static_cast<std::uint16_t>(value));
        if (!deep) store_sample(image.samples.data(), next, static_cast<std::uint8_t>(value));
      }
    }
  }
  return image;
}

/// The usual BMP: blue, green and red bytes, with or without an unused fourth.
Image decode_bmp_bytes(const BmpHeader& header) {
  const std::size_t size = header.bits / 8;
  Image image = black_image({header.height, header.width, 3, 1});
  std::byte* next = image.samples.data();
  for (std::int32_t y = 0; y < header.height; ++y) {
    const FileBytes row = header.row(y);
    for (std::size_t at = 0; at < row.size(); at += size) {
      next = std::reverse_copy(row.data() + at, row.data() + at + 3, next);
    }
  }
  return image;
}

}  // namespace

ImageSize measure_bmp(FileBytes bytes) {
  const BmpHeader header = read_bmp_header(bytes);
  return {header.height, header.width};
}

Image decode_bmp(FileBytes bytes) {
  const BmpHeader header = read_bmp_header(bytes);
  if (header.bits <= 8) return decode_bmp_palette(header);
  if (header.coding == BmpCoding::plain && header.bits >= 24) return decode_bmp_bytes(header);
  return decode_bmp_fields(header);
}

}  // namespace covey::io
