// Builds image files byte by byte, for the tests of their readers.
#pragma once

#include <map>

#include "fixture.h"
#include "io/image/image.h"

namespace covey::io {

inline std::string little_endian(std::int64_t value, int size) {
  std::string text;
  for (int i = 0; i < size; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

inline std::string big_endian(std::int64_t value, int size) {
  const std::string text = little_endian(value, size);
  return {text.rbegin(), text.rend()};
}

inline std::string byte_string(std::initializer_list<int> values) {
  return {values.begin(), values.end()};
}

inline Image decoded(std::string_view file) {
  return decode_image(std::as_bytes(std::span(file)), "x");
}

inline std::string why_refused(std::string_view file) {
  return refusal([&] { decoded(file); });
}

/// The samples in the file's own units.
inline std::vector<float> samples_of(const Image& image) {
  const auto as = [&]<typename Sample>(Sample /*type*/) {
    const auto* first = reinterpret_cast<const Sample*>(image.samples.data());
    return std::vector<float>(first, first + image.format.samples());
  };
  if (image.format.sample_bytes == 1) return as(std::uint8_t{});
  return image.format.sample_bytes == 2 ? as(std::uint16_t{}) : as(0.0F);
}

using TiffTags = std::map<int, std::vector<std::int64_t>>;

/// A little-endian TIFF of one strip, 8-bit gray unless `tags` say otherwise. Every tag is a LONG.
inline std::string tiff_of(int height, int width, const std::string& pixels, TiffTags tags = {}) {
  tags.merge(TiffTags{{256, {width}}, {257, {height}}, {258, {8}}, {262, {1}}, {273, {8}}});
  tags.insert({279, {std::ssize(pixels)}});
  std::string body = pixels;
  std::string directory = little_endian(std::ssize(tags), 2);
  for (const auto& [tag, values] : tags) {
    directory += little_endian(tag, 2) + little_endian(4, 2) + little_endian(std::ssize(values), 4);
    directory += little_endian(values.size() == 1 ? values[0] : 8 + std::ssize(body), 4);
    for (const std::int64_t value : values) body += little_endian(value, values.size() > 1 ? 4 : 0);
  }
  return "II" + little_endian(42, 2) + little_endian(8 + std::ssize(body), 4) + body + directory +
         little_endian(0, 4);
}

inline std::string png_chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  const auto crc = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return big_endian(std::ssize(data), 4) + body + big_endian(static_cast<std::int64_t>(crc), 4);
}

/// An 8-bit gray PNG. Each of `rows` opens with its filter byte; `chunks` follow the pixels.
inline std::string png_of(int height, int width, const std::string& rows,
                          const std::string& chunks = "") {
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  const std::string header =
      big_endian(width, 4) + big_endian(height, 4) + byte_string({8, 0, 0, 0, 0});
  return "\x89PNG\r\n\x1A\n" + png_chunk("IHDR", header) +
         png_chunk("IDAT", packed.substr(0, size)) + chunks + png_chunk("IEND", "");
}

inline std::string jpeg_segment(int marker, const std::string& data) {
  return byte_string({0xFF, marker}) + big_endian(std::ssize(data) + 2, 2) + data;
}

/// A gray JPEG with data for 8 x 16 pixels: a flat block of 129, then one of 130. Each Huffman
/// table has the one code 0, so a block is the bits 010: a step in brightness, of +1, and its end.
inline std::string jpeg_of(int height = 8, int width = 16, const std::string& segments = "") {
  const auto table = [](int id, int symbol) {
    return jpeg_segment(0xC4, byte_string({id, 1}) + std::string(15, '\0') + byte_string({symbol}));
  };
  const std::string frame =
      "\x08" + big_endian(height, 2) + big_endian(width, 2) + byte_string({1, 1, 0x11, 0});
  return "\xFF\xD8" + segments + jpeg_segment(0xDB, '\0' + std::string(64, 8)) +
         jpeg_segment(0xC0, frame) + table(0x00, 1) + table(0x10, 0) +
         jpeg_segment(0xDA, byte_string({1, 1, 0, 0, 63, 0})) +
         byte_string({0b010'010'11, 0xFF, 0xD9});
}

struct BitmapParts {
  int height = 0;
  int width = 0;
  int bits = 0;
  int compression = 0;
  std::string table{};  ///< The palette or the masks.
  std::string pixels{};
};

inline std::string bmp_of(const BitmapParts& parts) {
  const std::int64_t start = 54 + std::ssize(parts.table);
  return "BM" + little_endian(start + std::ssize(parts.pixels), 8) + little_endian(start, 4) +
         little_endian(40, 4) + little_endian(parts.width, 4) + little_endian(parts.height, 4) +
         little_endian(1, 2) + little_endian(parts.bits, 2) + little_endian(parts.compression, 4) +
         std::string(20, '\0') + parts.table + parts.pixels;
}

}  // namespace covey::io
