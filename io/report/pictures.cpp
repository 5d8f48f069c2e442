// Pictures as data: URLs.
#include "io/report/pictures.h"

#include <covey/error.h>

#include <algorithm>
#include <cstdio>  // jpeglib.h uses FILE without declaring it.

#include "io/image/codecs.h"
#include "io/image/error_trap.h"

// clang-format off
#include <jpeglib.h>
// clang-format on

namespace covey::io::report {
namespace {

constexpr int kJpegQuality = 85;

std::string data_url(std::string_view type, std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string url = "data:image/" + std::string(type) + ";base64,";
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::size_t count = std::min<std::size_t>(bytes.size() - first, 3);
    const std::uint32_t group = number_at(bytes, first, count, ByteOrder::big) << 8 * (3 - count);
    for (std::size_t i = 0; i < 4; ++i)
      url += i <= count ? kDigits[group >> (18 - 6 * i) & 63] : '=';
  }
  return url;
}

}  // namespace

std::string png_url(const Image& image) { return data_url("png", encode_png(image)); }

std::string jpeg_url(const Image& image) {
  const ImageFormat& format = image.format;
  // libjpeg-turbo's bound on a file's size, so that it never takes memory of its own for it.
  std::vector<std::byte> file(std::size_t{6} * (format.height + 16) * (format.width + 16) + 2048);
  auto* start = reinterpret_cast<unsigned char*>(file.data());
  unsigned long size = file.size();

  ErrorTrap trap;
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg.client_data = &trap;
  errors.error_exit = [](j_common_ptr own) {
    static_cast<ErrorTrap*>(own->client_data)->spring("cannot encode a JPEG");
  };
  errors.emit_message = [](j_common_ptr /*own*/, int /*level*/) {};
  const bool written = trap.run([&] {
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &start, &size);
    jpeg.image_height = format.height;
    jpeg.image_width = format.width;
    jpeg.input_components = format.channels;
    jpeg.in_color_space = format.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, kJpegQuality, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    // The library only reads the rows, though it does not say so.
    auto* row = reinterpret_cast<JSAMPROW>(const_cast<std::byte*>(image.samples.data()));
    for (int line = 0; line < format.height; ++line, row += format.width * format.channels)
      jpeg_write_scanlines(&jpeg, &row, 1);
    jpeg_finish_compress(&jpeg);
  });
  jpeg_destroy_compress(&jpeg);
  if (!written) throw Error(trap.message());
  return data_url("jpeg", std::span(file).first(size));
}

}  // namespace covey::io::report
