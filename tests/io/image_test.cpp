// Pictures are written, resized and converted without surprises.
#include <covey/error.h>

#include <cmath>

#include "image_files.h"

namespace covey::io {
namespace {

using ImageFiles = FileTest;

Image speckled(const ImageFormat& format) {
  std::vector<float> values(format.samples());
  std::uint32_t state = 1;
  for (float& value : values) {
    state = state * 1664525 + 1013904223;
    value = static_cast<float>(state >> 8) * 0x1p-24F;
  }
  return from_floats(format, values);
}

Image stretched(const ImageFormat& format, const std::vector<float>& values, int height,
                int width) {
  return resized(format, from_floats(format, values).samples, height, width);
}

TEST_F(ImageFiles, ComeBackAsTheyWereWritten) {
  for (const auto& [name, depth] :
       {std::pair{"a.png", 1}, {"a.PNG", 2}, {"a.tif", 1}, {"a.tiff", 2}, {"a.tif", 4}}) {
    for (int channels = 1; channels <= 4; ++channels) {
      const Image image = speckled({5, 7, channels, depth});
      write_image(folder / name, image);
      const Image back = read_image(folder / name);
      EXPECT_EQ(back.format, image.format) << name;
      EXPECT_EQ(back.samples, image.samples) << name;
    }
  }
}

TEST_F(ImageFiles, OfOverAMegabyteComeBackWhole) {
  const Image image = speckled({301, 901, 1, 4});
  write_image(folder / "a.tif", image);
  EXPECT_TRUE(read_image(folder / "a.tif").samples == image.samples);
}

TEST_F(ImageFiles, AreToldByTheirContent) {
  const fs::path file = folder.write("a.jpg", png_of(1, 1, byte_string({0, 9})));
  EXPECT_THAT(samples_of(read_image(file)), ElementsAre(9));
  EXPECT_TRUE(has_image_extension("a.b/c.JPeG"));
  EXPECT_FALSE(has_image_extension("a.png/c.gif"));
}

TEST_F(ImageFiles, AreNamedInErrors) {
  const auto unread = [&](const fs::path& file) {
    return short_refusal([&] { read_image(file); });
  };
  EXPECT_EQ(unread(folder / "a.png"), "a.png: cannot read: No such file or directory");
  EXPECT_EQ(unread(folder.write("b.jpg", jpeg_of().substr(0, 90))),
            "b.jpg: the JPEG is cut short; copy or download it again");
  const auto unwritten = [&](const char* name, const ImageFormat& format) {
    return short_refusal([&] { write_image(folder / name, speckled(format)); });
  };
  EXPECT_EQ(unwritten("c.png", {1, 1, 1, 4}),
            "c.png: a PNG cannot hold floats; end the name with .tif");
  EXPECT_THAT(unwritten("c.jpg", {1, 1, 1, 1}), HasSubstr("end the name with .png or .tif"));
  EXPECT_THAT(unwritten("c.png", {1, 1, 5, 1}), HasSubstr("1 to 4 channels, not 5"));
  EXPECT_FALSE(fs::exists(folder / "c.png"));
}

TEST(ImageSamples, AreClampedAndRoundedUnlessTheyAreFloats) {
  const std::vector<float> values = {-1, 0.5F, 2, NAN};
  EXPECT_THAT(samples_of(from_floats({1, 4, 1, 1}, values)), ElementsAre(0, 128, 255, 0));
  const Image deep = from_floats({1, 4, 1, 2}, values);
  EXPECT_THAT(to_floats(deep.format, deep.samples), ElementsAre(0, 32768 / 65535.0F, 1, 0));
  EXPECT_THAT(samples_of(from_floats({1, 4, 1, 4}, values)),
              ElementsAre(-1, 0.5, 2, ::testing::IsNan()));
  EXPECT_THROW(from_floats({1, 5, 1, 1}, values), Error);
}

TEST(ImageSamples, LoseOnlyTheirAlpha) {
  const std::vector<float> values = {1, 2, 3, 4, 5, 6, 7, 8};
  const auto kept = [&](int channels) {
    return samples_of(without_alpha(from_floats({1, 8 / channels, channels, 4}, values)));
  };
  EXPECT_EQ(kept(1), values);
  EXPECT_THAT(kept(2), ElementsAre(1, 3, 5, 7));
  EXPECT_THAT(kept(4), ElementsAre(1, 2, 3, 5, 6, 7));
}

TEST(ImageResizing, InterpolatesBetweenPixelCentres) {
  EXPECT_THAT(samples_of(stretched({1, 2, 1, 4}, {-4, 4}, 1, 4)), ElementsAre(-4, -2, 2, 4));
  EXPECT_THAT(samples_of(stretched({2, 1, 1, 1}, {0, 1}, 4, 1)), ElementsAre(0, 64, 191, 255));
}

TEST(ImageResizing, WidensItsFilterAsItShrinks) {
  // Halving weighs pixels by 1, 3, 3, 1, and the edge takes one of the 1s away.
  EXPECT_THAT(samples_of(stretched({1, 6, 1, 4}, {0, 0, 56, 0, 0, 0}, 1, 3)),
              ::testing::Pointwise(::testing::FloatEq(), {8, 21, 0}));
}

TEST(ImageResizing, KeepsAnyNumberOfChannelsApartAndWhiteWhite) {
  for (const int channels : {1, 2, 3, 4, 7}) {
    const auto flat = [&](int pixels) {
      std::vector<float> values(pixels * channels);
      for (int i = 0; i < pixels * channels; ++i) values[i] = i % channels % 2 == 0 ? 1 : 0;
      return values;
    };
    const Image image = stretched({23, 3, channels, 2}, flat(23 * 3), 2, 5);
    EXPECT_EQ(image.format, (ImageFormat{2, 5, channels, 2}));
    EXPECT_EQ(to_floats(image.format, image.samples), flat(2 * 5));
  }
}

}  // namespace
}  // namespace covey::io
