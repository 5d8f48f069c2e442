// Turns the samples of a TIFF into gray or RGB, by what its tags say they mean.
#include "io/image/tiff_colours.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>

namespace covey::io {
namespace {

int colour_samples(std::uint16_t photometric) {
  switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
      return 1;
    case PHOTOMETRIC_RGB:
      return 3;
    case PHOTOMETRIC_SEPARATED:
      return 4;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB:
      refuse_variant("TIFF", "L*a*b* colour");
    case PHOTOMETRIC_CFA:
      refuse_variant("TIFF", "a camera's raw mosaic");
    default:
      refuse_variant("TIFF", fmt::format("photometric interpretation {}", photometric));
  }
}

}  // namespace

TiffColours::TiffColours(const TiffFile& file, std::uint16_t photometric)
    : photometric_(photometric),
      bits_(file.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      colours_(colour_samples(photometric)) {
  const int samples = file.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  if (samples < colours_) {
    refuse_damaged("TIFF", fmt::format("its colours need {} samples, not {}", colours_, samples));
  }
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  alpha_ = samples > colours_ && extras > 0 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  premultiplied_ = alpha_ && kinds[0] == EXTRASAMPLE_ASSOCALPHA;

  // Beside gray, samples that are not alpha are bands of equal worth, which must not be dropped.
  // Scientific programs write RGB as three of them.
  if (photometric == PHOTOMETRIC_MINISBLACK && samples > 1 && !alpha_) {
    if (samples != 3) {
      throw InputError(fmt::format(
          "the TIFF has {} bands, and an image is gray or RGB; give such data as a .npy array",
          samples));
    }
    colours_ = 3;
  }
  const bool whole =
      bits_ <= 16 && file.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT;
  if (!whole && photometric != PHOTOMETRIC_MINISBLACK && photometric != PHOTOMETRIC_RGB) {
    refuse_variant("TIFF", "a palette, inks or inverted gray in signed, 32-bit or float samples");
  }
  if (photometric == PHOTOMETRIC_SEPARATED &&
      file.tag<std::uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK) {
    refuse_variant("TIFF", "inks other than CMYK");
  }
  if (photometric == PHOTOMETRIC_PALETTE &&
      TIFFGetField(file.get(), TIFFTAG_COLORMAP, &palette_[0], &palette_[1], &palette_[2]) == 0) {
    refuse_damaged("TIFF", "it has no palette");
  }
}

Image TiffColours::look_up(const Image& stored) const {
  // A palette has 16 bits a colour, but some writers put 8-bit values in it.
  const auto is_deep = [&](const std::uint16_t* colour) {
    return *std::max_element(colour, colour + (1 << bits_)) > 0xFF;
  };
  const int shift = std::ranges::any_of(palette_, is_deep) ? 8 : 0;
  const ImageFormat& format = stored.format;
  Image image = black_image({format.height, format.width, 3, 1});
  std::byte* next = image.samples.data();
  for (std::int64_t i = 0; i < format.samples(); i += format.channels) {
    const std::size_t index = bits_ <= 8 ? load_sample<std::uint8_t>(stored.samples.data(), i)
                                         : load_sample<std::uint16_t>(stored.samples.data(), i);
    for (const std::uint16_t* colour : palette_) {
      *next++ = static_cast<std::byte>(colour[index] >> shift);
    }
  }
  return image;
}

Image TiffColours::convert(Image stored) const {
  if (photometric_ == PHOTOMETRIC_PALETTE) return look_up(stored);
  const ImageFormat& format = stored.format;
  const bool inverted =
      photometric_ == PHOTOMETRIC_MINISWHITE || photometric_ == PHOTOMETRIC_SEPARATED;
  const bool scaled = format.sample_bytes < 4 && bits_ != 8 * format.sample_bytes;
  const int colours = std::min(colours_, 3);
  const int channels = colours + (alpha_ ? 1 : 0);
  if (!inverted && !scaled && !premultiplied_ && channels == format.channels) return stored;

  Image image = black_image({format.height, format.width, channels, format.sample_bytes});
  with_white(format, [&]<typename Sample>(Sample white) {
    const double most = std::is_integral_v<Sample> ? (1 << bits_) - 1 : 1;
    std::int64_t next = 0;
    const auto put = [&](double value) {
      if (std::is_integral_v<Sample>) value = std::min(value, 1.0);
      store_sample(image.samples.data(), next++, nearest_sample<Sample>(value * white));
    };
    for (std::int64_t pixel = 0; pixel < format.samples(); pixel += format.channels) {
      const auto sample = [&](int i) {  // from 0 to 1
        return load_sample<Sample>(stored.samples.data(), pixel + i) / most;
      };
      const double alpha = alpha_ ? sample(colours_) : 1;
      const auto light = [&](int i) {
        const double value = premultiplied_ && alpha > 0 ? sample(i) / alpha : sample(i);
        return inverted ? std::max(1 - value, 0.0) : value;
      };
      for (int i = 0; i < colours; ++i) put(colours_ == 4 ? light(i) * light(3) : light(i));
      if (alpha_) put(alpha);
    }
  });
  return image;
}

}  // namespace covey::io
