// Reads JPEG files with libjpeg-turbo.
#include <algorithm>
#include <cmath>
#include <cstdio>  // jpeglib.h uses FILE without declaring it.
#include <new>

#include "io/image/codecs.h"
#include "io/image/error_trap.h"
#include "io/limits.h"

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace covey::io {
namespace {

/// Owns libjpeg's state for one file, and turns its errors and serious warnings into exceptions.
class JpegState {
 public:
  JpegState() {
    jpeg.err = jpeg_std_error(&errors_);
    jpeg.client_data = &trap_;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
    run([&] { jpeg_create_decompress(&jpeg); });
    jpeg.progress = &progress_;
  }
  ~JpegState() { jpeg_destroy_decompress(&jpeg); }
  JpegState(const JpegState&) = delete;
  JpegState& operator=(const JpegState&) = delete;

  template <typename Calls>
  void run(const Calls& calls) {
    if (!trap_.run(calls)) refuse();
  }

  void read_header(FileBytes bytes) {
    run([&] {
      jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&jpeg, TRUE);
    });
  }

  jpeg_decompress_struct jpeg{};

 private:
  [[noreturn]] void refuse() const {
    switch (errors_.msg_code) {
      case JWRN_JPEG_EOF:
        refuse_cut_short("JPEG");
      case JERR_BAD_PRECISION:
        refuse_variant("JPEG", std::to_string(jpeg.data_precision) + "-bit samples");
      case JERR_SOF_UNSUPPORTED:
        refuse_variant("JPEG", "lossless or hierarchical coding");
      case JERR_OUT_OF_MEMORY:
        throw std::bad_alloc();
      default:
        refuse_damaged("JPEG", trap_.message());
    }
  }

  static void on_error(j_common_ptr common) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    common->err->format_message(common, message.data());
    static_cast<ErrorTrap*>(common->client_data)->spring(message.data());
  }

  /// After any warning but these, libjpeg would go on with pixels that it makes up.
  static void on_message(j_common_ptr common, int level) {
    const int code = common->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) on_error(common);
  }

  /// A scan of a few bytes costs a pass over the whole picture. Encoders write about ten.
  static void on_progress(j_common_ptr common) {
    if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > kMaxJpegScans) {
      std::array<char, 64> message{};
      std::snprintf(message.data(), message.size(), "it passes the limit of %d scans",
                    kMaxJpegScans);
      static_cast<ErrorTrap*>(common->client_data)->spring(message.data());
    }
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  ErrorTrap trap_;
};

int jpeg_orientation(const jpeg_decompress_struct& jpeg) {
  constexpr std::string_view kExif("Exif\0\0", 6);
  for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const FileBytes data = std::as_bytes(std::span(marker->data, marker->data_length));
    if (as_text(data).starts_with(kExif)) return exif_orientation(data.subspan(kExif.size()));
  }
  return 1;
}

/// A JPEG holds its inks inverted, as Adobe's programs write them: 255 is no ink.
Image from_inverted_inks(Image image) {
  auto* const samples = reinterpret_cast<std::uint8_t*>(image.samples.data());
  for (std::size_t pixel = 0; pixel < image.samples.size(); pixel += 4) {
    for (std::size_t i = pixel; i < pixel + 3; ++i) {
      samples[i] = static_cast<std::uint8_t>((samples[i] * samples[pixel + 3] + 127) / 255);
    }
  }
  return without_alpha(std::move(image));
}

}  // namespace

ImageSize measure_jpeg(FileBytes bytes) {
  JpegState state;
  state.read_header(bytes);
  const jpeg_decompress_struct& jpeg = state.jpeg;
  return upright_size("JPEG", jpeg.image_height, jpeg.image_width, jpeg_orientation(jpeg));
}

Image decode_jpeg(FileBytes bytes) {
  JpegState state;
  jpeg_decompress_struct& jpeg = state.jpeg;
  state.read_header(bytes);
  if (jpeg.out_color_space == JCS_UNKNOWN) {
    refuse_variant("JPEG", std::to_string(jpeg.num_components) + " channels");
  }
  // Huffman codes spend at least a bit on each block of 64 pixels.
  const double best_ratio = jpeg.arith_code != 0 ? INFINITY : 64 * 8;
  check_size("JPEG", {jpeg.image_height, jpeg.image_width, 1, best_ratio}, bytes);
  const int orientation = jpeg_orientation(jpeg);

  state.run([&] { jpeg_start_decompress(&jpeg); });
  Image image{{static_cast<std::int32_t>(jpeg.output_height),
               static_cast<std::int32_t>(jpeg.output_width), jpeg.output_components, 1}};
  const std::size_t row_bytes = std::size_t{jpeg.output_width} * jpeg.output_components;
  // Memory is touched only as rows arrive, since a JPEG's header has no checksum.
  image.samples.reserve(static_cast<std::size_t>(image.format.bytes()));
  state.run([&] {
    while (jpeg.output_scanline < jpeg.output_height) {
      const std::size_t start = jpeg.output_scanline * row_bytes;
      image.samples.resize(start + row_bytes);
      auto* row = reinterpret_cast<JSAMPROW>(image.samples.data() + start);
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_decompress(&jpeg);
  });
  if (jpeg.out_color_space == JCS_CMYK) image = from_inverted_inks(std::move(image));
  return upright(std::move(image), orientation);
}

}  // namespace covey::io
