// Reads and writes TIFF files: strips or tiles, interleaved or in planes, of any usual sample type.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/float16.h"
#include "io/image/tiff_colours.h"
#include "io/limits.h"

namespace covey::io {
namespace {

/// Converts `count` samples of `bits` bits each to the type that an Image keeps them in.
using TiffWidener = void (*)(FileBytes from, int bits, std::int64_t count, std::byte* to);

void copy_tiff_samples(FileBytes from, int bits, std::int64_t count, std::byte* to) {
  std::copy_n(from.data(), count * bits / 8, to);
}

template <typename Sample>
void unpack_tiff_samples(FileBytes from, int bits, std::int64_t count, std::byte* to) {
  for (std::int64_t i = 0; i < count; ++i) {
    store_sample(to, i, static_cast<Sample>(packed_at(from, i, bits)));
  }
}

template <typename Stored>
void float_tiff_samples(FileBytes from, int /*bits*/, std::int64_t count, std::byte* to) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto value = load_sample<Stored>(from.data(), i);
    if constexpr (std::is_same_v<Stored, std::uint16_t>) {  // the bits of a 16-bit float
      store_sample(to, i, from_float16(value));
    } else {
      store_sample(to, i, static_cast<float>(value));
    }
  }
}

struct TiffSampleType {
  int sample_bytes;  ///< In the Image.
  TiffWidener widen;
};

TiffSampleType tiff_sample_type(int kind, int bits) {
  if (kind == SAMPLEFORMAT_UINT) {
    if (bits == 8 || bits == 16) return {bits / 8, copy_tiff_samples};
    if (bits >= 1 && bits < 8) return {1, unpack_tiff_samples<std::uint8_t>};
    if (bits > 8 && bits < 16) return {2, unpack_tiff_samples<std::uint16_t>};
    if (bits == 32) return {4, float_tiff_samples<std::uint32_t>};
  } else if (kind == SAMPLEFORMAT_INT) {
    if (bits == 8) return {4, float_tiff_samples<std::int8_t>};
    if (bits == 16) return {4, float_tiff_samples<std::int16_t>};
    if (bits == 32) return {4, float_tiff_samples<std::int32_t>};
  } else if (kind == SAMPLEFORMAT_IEEEFP) {
    if (bits == 16) return {4, float_tiff_samples<std::uint16_t>};
    if (bits == 32) return {4, copy_tiff_samples};
    if (bits == 64) return {4, float_tiff_samples<double>};
  } else {
    refuse_variant("TIFF", "complex or untyped samples");
  }
  refuse_variant(
      "TIFF", fmt::format("{}-bit {}", bits, kind == SAMPLEFORMAT_IEEEFP ? "floats" : "integers"));
}

double best_tiff_ratio(std::uint16_t compression) {
  switch (compression) {
    case COMPRESSION_NONE:
      return 1;
    case COMPRESSION_PACKBITS:
      return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
      return kBestDeflateRatio;
    case COMPRESSION_LZW:
    case COMPRESSION_JPEG:
      return 4096;
    default:
      return 1 << 16;
  }
}

[[noreturn]] void refuse_tiff(const TiffFile& file) {
  refuse_damaged("TIFF", file.error().empty() ? "its pixels cannot be decoded" : file.error());
}

/// How the picture is cut up. A strip is a block as wide as the picture.
struct TiffBlocks {
  bool tiled = false;
  std::int64_t height = 0;
  std::int64_t width = 0;
  int planes = 1;
};

TiffBlocks tiff_blocks(const TiffFile& file, const ClaimedSize& picture) {
  const bool planar = file.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const int planes = planar ? file.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) : 1;
  if (TIFFIsTiled(file.get()) != 0) {
    return {true, file.tag<std::uint32_t>(TIFFTAG_TILELENGTH),
            file.tag<std::uint32_t>(TIFFTAG_TILEWIDTH), planes};
  }
  const std::int64_t rows = file.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP);
  return {false, std::min(rows, picture.height), picture.width, planes};
}

void check_tiff_blocks(const TiffFile& file, const TiffBlocks& blocks, FileBytes bytes) {
  TIFF* tiff = file.get();
  const std::uint32_t count = blocks.tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (std::uint32_t block = 0; block < count; ++block) {
    const std::uint64_t start = TIFFGetStrileOffset(tiff, block);
    const std::uint64_t size = TIFFGetStrileByteCount(tiff, block);
    if (size == 0) refuse_damaged("TIFF", "a strip or tile is missing");
    if (start > bytes.size() || size > bytes.size() - start) refuse_cut_short("TIFF");
  }
}

/// Every sample of every pixel, interleaved.
Image read_tiff_samples(const TiffFile& file, const TiffBlocks& blocks, const ImageFormat& format,
                        TiffWidener widen) {
  TIFF* tiff = file.get();
  const int bits = file.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const std::int64_t depth = format.sample_bytes;
  const std::int64_t pixel_bytes = format.channels * depth;
  const std::int64_t interleaved = format.channels / blocks.planes;
  const std::int64_t row_bytes = (blocks.width * interleaved * bits + 7) / 8;
  const auto block = std::make_unique_for_overwrite<std::byte[]>(row_bytes * blocks.height);
  std::vector<std::byte> plane_row(blocks.planes > 1 ? blocks.width * depth : 0);
  Image image{format};
  image.samples.reserve(format.bytes());  // It is touched only as blocks arrive.

  const auto read_block = [&](std::int64_t top, std::int64_t left, int plane) {
    const std::int64_t rows = std::min(blocks.height, format.height - top);
    const std::int64_t columns = std::min(blocks.width, format.width - left);
    const tmsize_t size = row_bytes * (blocks.tiled ? blocks.height : rows);
    const tmsize_t decoded =
        blocks.tiled
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block.get(),
                                  size)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block.get(), size);
    if (decoded != size || !file.error().empty()) refuse_tiff(file);
    image.samples.resize((top + rows) * format.width * pixel_bytes);
    for (std::int64_t y = 0; y < rows; ++y) {
      const FileBytes from(block.get() + y * row_bytes, row_bytes);
      std::byte* to = image.samples.data() + ((top + y) * format.width + left) * pixel_bytes;
      widen(from, bits, columns * interleaved, blocks.planes > 1 ? plane_row.data() : to);
      for (std::int64_t x = 0; blocks.planes > 1 && x < columns; ++x) {
        std::copy_n(plane_row.data() + x * depth, depth, to + x * pixel_bytes + plane * depth);
      }
    }
  };
  for (std::int64_t top = 0; top < format.height; top += blocks.height) {
    for (std::int64_t left = 0; left < format.width; left += blocks.width) {
      for (int plane = 0; plane < blocks.planes; ++plane) read_block(top, left, plane);
    }
  }
  return image;
}

/// libtiff undoes the subsampling and the colour matrix, into a word for each pixel.
Image read_tiff_ycbcr(const TiffFile& file, std::int32_t height, std::int32_t width) {
  const std::int64_t pixels = std::int64_t{height} * width;
  const auto words = std::make_unique_for_overwrite<std::uint32_t[]>(pixels);
  // Asking for the orientation that it has leaves the rows as they are stored.
  const int stored = file.tag<std::uint16_t>(TIFFTAG_ORIENTATION);
  if (TIFFReadRGBAImageOriented(file.get(), width, height, words.get(), stored, 1) == 0 ||
      !file.error().empty()) {
    refuse_tiff(file);
  }
  Image image = black_image({height, width, 3, 1});
  for (std::int64_t i = 0; i < 3 * pixels; ++i) {
    image.samples[i] = static_cast<std::byte>(words[i / 3] >> (i % 3 * 8));
  }
  return image;
}

/// One such sample would make the loss of every member that meets it NaN.
void check_tiff_finite(const Image& image) {
  const ImageFormat& format = image.format;
  for (std::int64_t i = 0; format.sample_bytes == 4 && i < format.samples(); ++i) {
    if (std::isfinite(load_sample<float>(image.samples.data(), i))) continue;
    const std::int64_t pixel = i / format.channels;
    throw InputError(fmt::format(
        "the TIFF's pixel at x = {}, y = {} is NaN or infinite; replace such pixels with numbers",
        pixel % format.width, pixel / format.width));
  }
}

/// Of the picture or of one tile. No other format has samples enough to pass this limit.
void check_tiff_bytes(std::int64_t height, std::int64_t width, std::int64_t pixel_bytes) {
  if (height * width * pixel_bytes <= kMaxImageBytes) return;
  throw ImageTooLarge(
      fmt::format("the TIFF's header gives {} x {} pixels of {} bytes, and the limit is {} GiB; "
                  "unless it is damaged, cut it into tiles",
                  width, height, pixel_bytes, kMaxImageBytes / kGibibyte));
}

Image read_tiff_page(const TiffFile& file, FileBytes bytes) {
  const auto compression = file.tag<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0) {
    refuse_variant("TIFF", fmt::format("compression scheme {}", compression));
  }
  const int samples = file.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const int bits = file.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto [sample_bytes, widen] =
      tiff_sample_type(file.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT), bits);
  auto photometric = file.tag<std::uint16_t>(
      TIFFTAG_PHOTOMETRIC, samples >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  if (photometric == PHOTOMETRIC_YCBCR && samples == 1) photometric = PHOTOMETRIC_MINISBLACK;
  const bool ycbcr = photometric == PHOTOMETRIC_YCBCR;  // Its chroma may be subsampled.
  if (ycbcr && bits != 8) refuse_variant("TIFF", fmt::format("{}-bit YCbCr", bits));

  const ClaimedSize size{file.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                         file.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                         (ycbcr ? 1 : samples) * bits / 8.0, best_tiff_ratio(compression)};
  const TiffBlocks blocks = tiff_blocks(file, size);
  for (const ClaimedSize& claim :
       {size, ClaimedSize{blocks.height, blocks.width, size.pixel_bytes, size.best_ratio}}) {
    check_size("TIFF", claim, bytes);
    check_tiff_bytes(claim.height, claim.width, samples * sample_bytes);
  }
  check_tiff_blocks(file, blocks, bytes);
  const ImageFormat format{static_cast<std::int32_t>(size.height),
                           static_cast<std::int32_t>(size.width), samples, sample_bytes};
  if (ycbcr) return read_tiff_ycbcr(file, format.height, format.width);
  const TiffColours colours(file, photometric);
  return colours.convert(read_tiff_samples(file, blocks, format, widen));
}

}  // namespace

ImageSize measure_tiff(FileBytes bytes) {
  const TiffFile file(bytes);
  if (file.get() == nullptr) decode_tiff(bytes);  // It says why.
  return upright_size("TIFF", file.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                      file.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                      file.tag<std::uint16_t>(TIFFTAG_ORIENTATION));
}

void check_tiff_size(const Descriptor& descriptor, std::int64_t file_size) {
  const TiffFile file(descriptor, file_size);
  if (file.get() == nullptr) return;
  upright_size("TIFF", file.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
               file.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH), 1);
}

Image decode_tiff(FileBytes bytes) {
  TiffFile file(bytes);
  if (file.get() == nullptr) {
    // Most writers put the directory last, so this is how a TIFF that was cut short fails.
    if (file.error().find("not read TIFF directory") != std::string_view::npos) {
      refuse_cut_short("TIFF");
    }
    refuse_tiff(file);
  }
  file.forget_error();  // libtiff went on, so it was about a tag that the pixels do not need.
  Image image = upright(read_tiff_page(file, bytes), file.tag<std::uint16_t>(TIFFTAG_ORIENTATION));
  check_tiff_finite(image);
  return image;
}

std::vector<std::byte> encode_tiff(const Image& image) {
  const ImageFormat& format = image.format;
  const std::int64_t row_bytes = format.bytes() / format.height;
  const std::int64_t strip_rows = std::max<std::int64_t>((1 << 16) / row_bytes, 1);
  std::vector<std::byte> bytes;
  bytes.reserve(image.samples.size() + image.samples.size() / 1024 + 1024);
  const bool big = bytes.capacity() > 0xFFFFFFFF;  // Only BigTIFF has offsets past 32 bits.
  const TiffFile file(bytes, big ? "w8" : "w");
  TIFF* tiff = file.get();
  const auto require = [&](bool done) {
    if (!done) throw Error(fmt::format("cannot encode a TIFF: {}", file.error()));
  };
  require(tiff != nullptr);

  const auto set = [&](std::uint32_t tag, std::uint32_t value) {
    require(TIFFSetField(tiff, tag, value) != 0);
  };
  set(TIFFTAG_IMAGELENGTH, format.height);
  set(TIFFTAG_IMAGEWIDTH, format.width);
  set(TIFFTAG_SAMPLESPERPIXEL, format.channels);
  set(TIFFTAG_BITSPERSAMPLE, 8 * format.sample_bytes);
  set(TIFFTAG_SAMPLEFORMAT, format.sample_bytes == 4 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
  set(TIFFTAG_PHOTOMETRIC, format.channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ROWSPERSTRIP, strip_rows);
  const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
  if (format.channels % 2 == 0) require(TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha) != 0);
  for (std::int64_t top = 0; top < format.height; top += strip_rows) {
    // Without compression, a raw strip is the samples themselves, and libtiff only reads them.
    auto* rows = const_cast<std::byte*>(image.samples.data() + top * row_bytes);
    const tmsize_t size = std::min(strip_rows, format.height - top) * row_bytes;
    require(TIFFWriteRawStrip(tiff, top / strip_rows, rows, size) == size);
  }
  require(TIFFFlush(tiff) != 0);
  return bytes;
}

}  // namespace covey::io
