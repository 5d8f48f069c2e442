// Image files give their pixels, and bad ones a clear error.
#include <covey/error.h>

#include "image_files.h"

namespace covey::io {
namespace {

using ::testing::Each;
using ::testing::ElementsAreArray;

constexpr int kBitsTag = 258;
constexpr int kCompressionTag = 259;
constexpr int kPhotometricTag = 262;
constexpr int kOrientationTag = 274;
constexpr int kSamplesTag = 277;
constexpr int kPaletteTag = 320;
constexpr int kExtrasTag = 338;
constexpr int kSampleFormatTag = 339;

std::string exif_block(int orientation) {
  return tiff_of(1, 1, "", {{kOrientationTag, {orientation}}});
}

std::string exif_segment(const std::string& block) {
  return jpeg_segment(0xE1, std::string("Exif\0\0", 6) + block);
}

/// Entry i is the gray 10 i.
std::string gray_bmp_palette() { return byte_string({0, 0, 0, 0, 10, 10, 10, 0, 20, 20, 20, 0}); }

std::vector<std::string> one_image_of_each_coding() {
  return {png_of(2, 2, byte_string({0, 1, 2, 0, 3, 4}), png_chunk("eXIf", exif_block(6))),
          jpeg_of(8, 16, exif_segment(exif_block(3))),
          tiff_of(2, 2, "abcd"),
          tiff_of(1, 4, byte_string({0xFD, 7}), {{kCompressionTag, {32773}}}),
          bmp_of({2, 4, 24, 0, "", std::string(24, 'a')}),
          bmp_of({1, 5, 8, 1, gray_bmp_palette(), byte_string({2, 1, 0, 3, 2, 1, 0, 0})})};
}

TEST(ImageReading, TurnsAllEightOrientationsUpright) {
  const std::vector<std::vector<float>> expected = {
      {1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
      {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string chunk = png_chunk("eXIf", exif_block(orientation));
    for (const std::string& file :
         {png_of(2, 3, byte_string({0, 1, 2, 3, 0, 4, 5, 6}), chunk),
          tiff_of(2, 3, "\1\2\3\4\5\6", {{kOrientationTag, {orientation}}})}) {
      const Image image = decoded(file);
      EXPECT_EQ(image.format.height, orientation < 5 ? 2 : 3);
      EXPECT_EQ(samples_of(image), expected[orientation - 1]) << orientation;
    }
  }
}

TEST(ImageReading, TurnsAJpegByItsExifAndIgnoresExifThatIsDamaged) {
  const Image turned = decoded(jpeg_of(8, 16, exif_segment(exif_block(8))));
  EXPECT_EQ(turned.format, (ImageFormat{16, 8, 1, 1}));
  const std::vector<float> samples = samples_of(turned);
  EXPECT_THAT(std::span(samples).first(64), Each(130));
  EXPECT_THAT(std::span(samples).last(64), Each(129));
  for (const std::string& block : {exif_block(9), exif_block(8).substr(0, 20), std::string("MM")}) {
    EXPECT_EQ(decoded(jpeg_of(8, 16, exif_segment(block))).format.height, 8);
  }
}

TEST(ImageReading, PassesOverHarmlessFlawsInSilence) {
  std::string bad_text = png_chunk("tEXt", "a");
  bad_text.back() ^= 1;
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(decoded(jpeg_of(8, 16, "\xFF\x01stray") + "tail").samples, decoded(jpeg_of()).samples);
  EXPECT_THAT(samples_of(decoded(png_of(1, 1, byte_string({0, 7}), bad_text))), ElementsAre(7));
  EXPECT_THAT(samples_of(decoded(tiff_of(1, 1, "\7", {{65001, {1}}}))), ElementsAre(7));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST(ImageReading, GivesTiffSamplesTheirMeaning) {
  const auto row = [](int width, std::initializer_list<int> pixels, const TiffTags& tags) {
    return samples_of(decoded(tiff_of(1, width, byte_string(pixels), tags)));
  };
  EXPECT_THAT(row(3, {0b00'01'11'00}, {{kBitsTag, {2}}}), ElementsAre(0, 85, 255));
  EXPECT_THAT(row(2, {0xFF, 0xF0, 0x01}, {{kBitsTag, {12}}}), ElementsAre(65535, 16));
  EXPECT_THAT(row(2, {0, 55}, {{kPhotometricTag, {0}}}), ElementsAre(255, 200));
  EXPECT_THAT(row(1, {0xFE, 0xFF}, {{kBitsTag, {16}}, {kSampleFormatTag, {2}}}), ElementsAre(-2));
  EXPECT_THAT(row(1, {0x00, 0x3E}, {{kBitsTag, {16}}, {kSampleFormatTag, {3}}}), ElementsAre(1.5));
  EXPECT_THAT(row(1, {0, 255, 0, 51}, {{kPhotometricTag, {5}}, {kSamplesTag, {4}}}),
              ElementsAre(204, 0, 204));
  EXPECT_THAT(row(1, {10, 51}, {{kSamplesTag, {2}}, {kExtrasTag, {1}}}), ElementsAre(50, 51))
      << "premultiplied";
  EXPECT_THAT(row(1, {1, 2, 3, 4}, {{kPhotometricTag, {2}}, {kSamplesTag, {4}}, {kExtrasTag, {0}}}),
              ElementsAre(1, 2, 3));
  for (const std::int64_t unit : {1, 257}) {
    const TiffTags tags = {{kBitsTag, {1}},
                           {kPhotometricTag, {3}},
                           {kPaletteTag, {unit, 4 * unit, 2 * unit, 5 * unit, 3 * unit, 6 * unit}}};
    EXPECT_THAT(row(2, {0b10'000000}, tags), ElementsAre(4, 5, 6, 1, 2, 3));
  }
}

TEST(ImageReading, SaysWhichKindOfTiffItDoesNotRead) {
  const auto why = [](const TiffTags& tags) {
    return why_refused(tiff_of(1, 1, "12345678", tags));
  };
  EXPECT_EQ(why({{kPhotometricTag, {8}}, {kSamplesTag, {3}}}),
            "x: covey does not read a TIFF with L*a*b* colour; save it as a gray or RGB PNG");
  EXPECT_THAT(why({{kSamplesTag, {5}}}), HasSubstr("has 5 bands"));
  EXPECT_THAT(why({{kBitsTag, {64}}}), HasSubstr("64-bit integers"));
  EXPECT_THAT(why({{kBitsTag, {64}}, {kSampleFormatTag, {6}}}), HasSubstr("complex"));
  EXPECT_THAT(why({{kCompressionTag, {60000}}}), HasSubstr("compression scheme 60000"));
  EXPECT_THAT(why_refused(tiff_of(1, 2, byte_string({0, 0, 0, 0x7E}),
                                  {{kBitsTag, {16}}, {kSampleFormatTag, {3}}})),
              HasSubstr("x = 1, y = 0 is NaN"));
}

TEST(ImageReading, ReadsBitmapsEitherWayUpAndWithBitFields) {
  const std::string rows = byte_string({1, 2, 3, 0, 4, 5, 6, 0});
  EXPECT_THAT(samples_of(decoded(bmp_of({2, 1, 24, 0, "", rows}))), ElementsAre(6, 5, 4, 3, 2, 1));
  EXPECT_THAT(samples_of(decoded(bmp_of({-2, 1, 24, 0, "", rows}))), ElementsAre(3, 2, 1, 6, 5, 4));
  const std::string ten_bits =
      little_endian(0x3FF << 20, 4) + little_endian(0x3FF << 10, 4) + little_endian(0x3FF, 4);
  EXPECT_THAT(samples_of(decoded(bmp_of({1, 1, 32, 3, ten_bits, little_endian(0x3FF00001, 4)}))),
              ElementsAre(65535, 0, 64));
}

TEST(ImageReading, ExpandsABitmapsRunsLiteralsAndJumps) {
  const std::string runs =
      byte_string({3, 0x12, 0, 3, 0x21, 0x20, 0, 0, 0, 2, 4, 0, 9, 0x22, 0, 1});
  EXPECT_THAT(samples_of(decoded(bmp_of({2, 6, 4, 2, gray_bmp_palette(), runs}))),
              ElementsAreArray({0, 0, 0, 0, 20, 20, 10, 20, 10, 20, 10, 20}));
}

TEST(ImageReading, NamesWhatElseLiesUnderAnImagesName) {
  EXPECT_EQ(why_refused("GIF89a"), "x: this is a GIF file; convert it to PNG, JPEG, TIFF or BMP");
  EXPECT_THAT(why_refused("RIFF1234WEBPVP8 "), HasSubstr("a WebP file"));
  EXPECT_THAT(why_refused(big_endian(24, 4) + "ftypheic"), HasSubstr("a HEIC file"));
  EXPECT_THAT(why_refused("\n<!DOCTYPE HTML>"), HasSubstr("an HTML page"));
  EXPECT_THAT(why_refused("version https://git-lfs.github.com/spec/v1"), HasSubstr("git lfs pull"));
  EXPECT_THAT(why_refused(""), HasSubstr("empty"));
  EXPECT_THAT(why_refused("a,b\n"), HasSubstr("not a PNG, JPEG, TIFF or BMP file"));
}

TEST(ImageReading, RefusesAFileThatIsCutShortAnywhere) {
  for (const std::string& file : one_image_of_each_coding()) {
    // A TIFF ends with where its second page is, which the first does not need.
    const std::size_t needed = file.size() - (file.starts_with("II") ? 4 : 0);
    for (std::size_t size = 8; size < needed; ++size) {
      EXPECT_THAT(why_refused(file.substr(0, size)), HasSubstr("cut short")) << size;
    }
  }
}

TEST(ImageReading, RefusesPixelsThatAreMissingFromAWholeFile) {
  EXPECT_THAT(why_refused(jpeg_of(16, 16)), HasSubstr("the JPEG is damaged"));
  EXPECT_THAT(why_refused(png_of(2, 1, byte_string({0, 1}))), HasSubstr("the PNG is damaged"));
  EXPECT_THAT(why_refused(tiff_of(1, 9, byte_string({0xFD, 7}), {{kCompressionTag, {32773}}})),
              HasSubstr("the TIFF is damaged"));
}

TEST(ImageReading, DoesNotBelieveAnAbsurdSize) {
  for (const auto& [side, cause] :
       {std::pair{60000, "the limit is 268435456"}, {16000, "cannot hold 16000 x 16000 pixels"}}) {
    for (const std::string& file :
         {png_of(side, side, "ab"), jpeg_of(side, side), bmp_of({side, side, 24}),
          tiff_of(side, side, "ab", {{kCompressionTag, {5}}})}) {
      EXPECT_THAT(why_refused(file), HasSubstr(cause));
    }
  }
}

TEST(ImageReading, AnyChangedByteGivesAWholePictureOrAnInputErrorInSilence) {
  ::testing::internal::CaptureStderr();
  int refusals = 0;
  for (const std::string& file : one_image_of_each_coding()) {
    for (std::size_t i = 0; i < 2 * file.size(); ++i) {
      std::string changed = file;
      changed[i / 2] ^= i % 2 == 0 ? '\x01' : '\xFF';
      try {
        const Image image = decoded(changed);
        EXPECT_EQ(std::ssize(image.samples), image.format.bytes());
      } catch (const InputError&) {
        ++refusals;
      }
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(refusals, 100);
}

TEST(ImageReading, RealFilesOfOnePictureAgree) {
  SKIP_WITHOUT_REAL_DATA();
  const auto read = [](const std::string& name) { return read_image(testing::real_data(name)); };
  for (const std::string kind : {"0g01", "0g16", "2c08", "3p04", "4a16", "6a08"}) {
    EXPECT_EQ(read("pngsuite/basi" + kind + ".png").samples,
              read("pngsuite/basn" + kind + ".png").samples);
  }
  for (const auto& [first, second] : {std::pair{"16bit.cropped.tif", "16bit.MM.cropped.tif"},
                                      {"pal8.bmp", "pal8rle.bmp"},
                                      {"rgb24.bmp", "rgb32.bmp"}}) {
    EXPECT_EQ(read(std::string("odd-images/") + first).samples,
              read(std::string("odd-images/") + second).samples);
  }
  // Their PNGs come from another decoder, which rounds differently.
  for (const std::string name : {"cmyk-1", "gray", "progressive", "size-33x33"}) {
    const Image expected = without_alpha(read("odd-images/jpg-" + name + ".png"));
    EXPECT_THAT(samples_of(read("odd-images/jpg-" + name + ".jpg")),
                ::testing::Pointwise(::testing::FloatNear(3), samples_of(expected)))
        << name;
  }
  EXPECT_EQ(read("odd-images/Landscape_6.jpg").format, (ImageFormat{1200, 1800, 3, 1}));
}

}  // namespace
}  // namespace covey::io
