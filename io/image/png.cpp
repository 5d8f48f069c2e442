// Reads and writes PNG files with libpng.
#include <covey/error.h>
#include <png.h>
#include <zlib.h>

#include <bit>
#include <new>

#include "io/image/codecs.h"
#include "io/image/error_trap.h"

namespace covey::io {
namespace {

/// Owns libpng's state for one file, and receives its errors.
class PngState {
 public:
  enum class Use { read, write };

  explicit PngState(Use use) : use_(use) {
    const auto create = use == Use::read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, &trap, on_error, on_warning);
    info = png_create_info_struct(png);
    if (info == nullptr) {
      destroy();
      throw std::bad_alloc();
    }
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  ~PngState() { destroy(); }
  PngState(const PngState&) = delete;
  PngState& operator=(const PngState&) = delete;

  /// A PNG's 16-bit samples are big-endian.
  void use_native_byte_order() const {
    if constexpr (std::endian::native == std::endian::little) png_set_swap(png);
  }

  ErrorTrap trap;
  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    static_cast<ErrorTrap*>(png_get_error_ptr(png))->spring(message);
  }
  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  void destroy() {
    if (use_ == Use::read) png_destroy_read_struct(&png, &info, nullptr);
    if (use_ == Use::write) png_destroy_write_struct(&png, &info);
  }

  Use use_;
};

/// Walks the chunks, so that a file that is cut short is refused before any of it is inflated, and
/// returns the orientation, whose chunk may come after the pixels.
int scan_png_chunks(FileBytes bytes) {
  constexpr std::size_t kSignatureBytes = 8;
  constexpr std::size_t kFrameBytes = 12;  // length (4), type (4), and after the data a CRC (4)
  if (bytes.size() < kSignatureBytes) refuse_cut_short("PNG");
  if (!as_text(bytes).starts_with("\x89PNG\r\n\x1A\n")) {
    refuse_damaged("PNG", "its line ends were changed, as by a transfer in text mode");
  }
  int orientation = 1;
  for (FileBytes rest = bytes.subspan(kSignatureBytes); rest.size() >= kFrameBytes;) {
    const std::size_t length = number_at(rest, 0, 4, ByteOrder::big);
    const std::string_view type = as_text(rest.subspan(4, 4));
    if (type == "IEND") return orientation;
    if (length > rest.size() - kFrameBytes) break;
    if (type == "eXIf") orientation = exif_orientation(rest.subspan(8, length));
    rest = rest.subspan(kFrameBytes + length);
  }
  refuse_cut_short("PNG");
}

void take_png_bytes(png_structp png, png_bytep to, std::size_t count) {
  FileBytes& unread = *static_cast<FileBytes*>(png_get_io_ptr(png));
  if (count > unread.size()) png_error(png, "it ends early");
  std::memcpy(to, unread.data(), count);
  unread = unread.subspan(count);
}

/// Appends within the room that was reserved, so that nothing is thrown through libpng.
void put_png_bytes(png_structp png, png_bytep from, std::size_t count) {
  auto& file = *static_cast<std::vector<std::byte>*>(png_get_io_ptr(png));
  if (count > file.capacity() - file.size()) png_error(png, "it outgrew its buffer");
  const FileBytes bytes = std::as_bytes(std::span(from, count));
  file.insert(file.end(), bytes.begin(), bytes.end());
}

}  // namespace

ImageSize measure_png(FileBytes bytes) {
  constexpr std::size_t kWidthAt = 16;  // After the signature, and IHDR's length and type.
  const bool has_header =
      bytes.size() >= kWidthAt + 8 && as_text(bytes.subspan(kWidthAt - 4, 4)) == "IHDR";
  const auto size = [&](int orientation) {
    return upright_size("PNG", number_at(bytes, kWidthAt + 4, 4, ByteOrder::big),
                        number_at(bytes, kWidthAt, 4, ByteOrder::big), orientation);
  };
  if (has_header) size(1);  // The start of a file is enough to show that it is too large.
  const int orientation = scan_png_chunks(bytes);
  if (!has_header) refuse_damaged("PNG", "it does not open with its header");
  return size(orientation);
}

Image decode_png(FileBytes bytes) {
  const int orientation = scan_png_chunks(bytes);
  PngState state(PngState::Use::read);
  png_structp png = state.png;
  png_infop info = state.info;
  const auto run = [&](const auto& calls) {
    if (!state.trap.run(calls)) refuse_damaged("PNG", state.trap.message());
  };

  FileBytes unread = bytes;
  run([&] {
    png_set_read_fn(png, &unread, take_png_bytes);
    // Skips every chunk that the pixels do not need, such as text and profiles.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png, info);
  });
  const auto height = static_cast<std::int32_t>(png_get_image_height(png, info));
  const auto width = static_cast<std::int32_t>(png_get_image_width(png, info));
  const double pixel_bytes = png_get_bit_depth(png, info) * png_get_channels(png, info) / 8.0;
  check_size("PNG", {height, width, pixel_bytes, kBestDeflateRatio}, bytes);

  int passes = 0;
  run([&] {
    png_set_expand(png);
    state.use_native_byte_order();
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  Image image =
      black_image({height, width, png_get_channels(png, info), png_get_bit_depth(png, info) / 8});
  run([&] {
    const std::size_t row_bytes = png_get_rowbytes(png, info);
    auto* const samples = reinterpret_cast<png_bytep>(image.samples.data());
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < height; ++y) png_read_row(png, samples + y * row_bytes, nullptr);
    }
    png_read_end(png, nullptr);
  });
  return upright(std::move(image), orientation);
}

std::vector<std::byte> encode_png(const Image& image) {
  constexpr std::array kColourTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const ImageFormat& format = image.format;
  const std::size_t row_bytes = image.samples.size() / format.height;
  // Each row gains a filter byte, and deflate and the chunks add less than a quarter to noise.
  const std::size_t filtered = (row_bytes + 1) * format.height;
  std::vector<std::byte> file;
  file.reserve(filtered + filtered / 4 + 1024);

  PngState state(PngState::Use::write);
  png_structp png = state.png;
  const bool written = state.trap.run([&] {
    png_set_write_fn(png, &file, put_png_bytes, [](png_structp /*png*/) {});
    // Photographs have few repeats to search for: differences and Huffman codes give the saving.
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_set_compression_level(png, Z_BEST_SPEED);
    png_set_compression_strategy(png, Z_RLE);
    png_set_IHDR(png, state.info, format.width, format.height, 8 * format.sample_bytes,
                 kColourTypes[format.channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE,
                 PNG_FILTER_TYPE_BASE);
    png_write_info(png, state.info);
    state.use_native_byte_order();
    const auto* const samples = reinterpret_cast<png_const_bytep>(image.samples.data());
    for (int y = 0; y < format.height; ++y) png_write_row(png, samples + y * row_bytes);
    png_write_end(png, nullptr);
  });
  if (!written) throw Error(std::string("cannot encode a PNG: ") + state.trap.message());
  return file;
}

}  // namespace covey::io
