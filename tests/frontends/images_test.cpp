// The commands on images: classes, denoised files, and weights in and out.
#include <covey/image.h>
#include <fmt/core.h>

#include <cmath>

#include "workspace.h"

namespace covey::testing {
namespace {

/// Also holds photos/{dark,light,mid}/0.png to 7.png, gray and 8x8.
class Images : public Workspace {
 protected:
  Images() {
    for (int i = 0; i < 8; ++i) {
      draw(fmt::format("photos/dark/{}.png", i), {8, 8, 1}, 0.1F + 0.01F * i);
      draw(fmt::format("photos/mid/{}.png", i), {8, 8, 1}, 0.4F + 0.01F * i);
      draw(fmt::format("photos/light/{}.png", i), {8, 8, 1}, 0.8F + 0.01F * i);
    }
  }

  void draw(const std::string& name, const Shape& shape, float shade, int bits = 8) const {
    std::filesystem::create_directories((folder / name).parent_path());
    write_image(folder / name, {{shape, std::vector<float>(element_count(shape), shade)}, bits});
  }

  static Words convnet(const Words& options = {}) {
    return Words{"train", "convnet",       "--train", "photos",
                 "--out", "run",           "--set",   "train.steps=2",
                 "--set", "train.batch=4", "--set",   "model.width=0.25"} +
           options;
  }

  std::string train_denoiser() const {
    return output_of({"train", "dncnn", "--train", "photos", "--out", "run", "--set",
                      "train.steps=1", "--set", "train.batch=2", "--set", "data.patch=8", "--set",
                      "model.depth=3", "--set", "model.width=0.1"});
  }
};

TEST_F(Images, PredictGivesTheBestClassAndAColumnForEach) {
  output_of(convnet());
  const Table table(output_of({"predict", "run", "photos"}), '\t');
  const Table raw(output_of({"predict", "run", "photos", "--raw"}), '\t');
  EXPECT_THAT(table.header,
              ElementsAre("name", "class", "probability", "p_dark", "p_light", "p_mid"));
  ASSERT_THAT(table.column("name"), AllOf(SizeIs(24), Contains("mid/3.png")));
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const Words& cells = table.rows[row];
    EXPECT_EQ(table.column("p_" + cells[1])[row], cells[2]);
    double sum = 0;
    for (int i = 3; i < 6; ++i) sum += std::exp(std::stod(raw.rows[row][i]));
    for (int i = 3; i < 6; ++i) {
      EXPECT_NEAR(std::stod(cells[i]), std::exp(std::stod(raw.rows[row][i])) / sum, 1e-6);
      EXPECT_LE(std::stod(cells[i]), std::stod(cells[2]));
    }
  }
}

TEST_F(Images, FromSeveralFoldersAreNamedWithThem) {
  output_of(convnet());
  EXPECT_THAT(Table(output_of({"predict", "run", "photos/mid/0.png", "photos/dark/0.png"}), '\t')
                  .column("name"),
              ElementsAre("photos/mid/0.png", "photos/dark/0.png"));
}

TEST_F(Images, ASweepOverDepthIsShownWholeWithWhereItsTimeWent) {
  EXPECT_THAT(
      output_of(convnet({"--set", "model.depth={grid=[1, 2, 3]}"})),
      AllOf(ContainsRegex("model.depth +[123] +[123] +[123]\n"), HasSubstr("validation accuracy"),
            HasSubstr("decoding"), HasSubstr("waiting for data")));
}

TEST_F(Images, AnUnreadableOneIsNamedWithTheSettingThatSkipsIt) {
  folder.write("photos/mid/broken.png", "no picture");
  EXPECT_THAT(refusal_of(convnet()),
              AllOf(HasSubstr("broken.png"), HasSubstr("data.skip_unreadable")));
  output_of(convnet({"--set", "data.skip_unreadable=true"}));
}

TEST_F(Images, ExportedWeightsImportToTheSamePredictions) {
  output_of(convnet());
  output_of({"export", "run", "weights.safetensors"});
  output_of({"import", "convnet", "weights.safetensors", "--out", "back.covey"});
  EXPECT_EQ(output_of({"predict", "back.covey", "photos"}),
            output_of({"predict", "run", "photos"}));
}

TEST_F(Images, AreDenoisedAtTheirOwnSizeAndDepthUnderTheirOwnNames) {
  EXPECT_THAT(train_denoiser(), AllOf(HasSubstr(" dB"), HasSubstr("predict run photos --out ")));
  draw("noisy/deep/a.png", {5, 13, 1}, 0.5F, 16);
  draw("noisy/b.tif", {9, 3, 1}, 0.5F, 32);
  draw("noisy/c.png", {4, 4, 1}, 0.5F);
  // The format is told by the content, so these stand for JPEGs.
  folder.write("noisy/c.jpg", read("noisy/c.png"));
  folder.write("noisy/d.jpg", read("noisy/c.png"));
  output_of({"predict", "run", "noisy", "--out", "clean"});

  const Image deep = read_image(folder / "clean/deep/a.png");
  EXPECT_EQ(deep.bits, 16);
  EXPECT_EQ(deep.pixels.shape, (Shape{5, 13, 1}));
  const auto is_between_bytes = [](float value) { return std::lround(value * 65535) % 257 != 0; };
  EXPECT_THAT(deep.pixels.values, Contains(::testing::Truly(is_between_bytes)));
  EXPECT_EQ(read_image(folder / "clean/b.tif").bits, 32);
  for (const char* name : {"clean/c.png", "clean/c.jpg.png", "clean/d.png"}) {
    EXPECT_EQ(read_image(folder / name).bits, 8);
  }
  output_of({"predict", "run", "noisy/deep/a.png", "--out", "one.tiff"});
  EXPECT_EQ(read_image(folder / "one.tiff").pixels, deep.pixels);
}

TEST_F(Images, ADenoiserNeverLosesASourceOrAResult) {
  train_denoiser();
  folder.write("list.csv", "path\nphotos/mid/0.png\n");
  const auto refused = [&](const Words& words) {
    return refusal_of(Words{"predict", "run"} + words);
  };
  EXPECT_THAT(refused({"photos"}), HasSubstr("add --out FOLDER"));
  EXPECT_THAT(refused({"photos", "--out", "all.png"}), HasSubstr("cannot hold 24 images"));
  EXPECT_THAT(refused({"photos/mid/0.png", "--out", "lossy.jpg"}), HasSubstr(".png and .tif"));
  EXPECT_THAT(refused({"photos", "--out", "photos"}), HasSubstr("would be lost"));
  EXPECT_THAT(refused({"photos/mid/0.png", "--out", "photos/mid/0.png"}),
              HasSubstr("would be lost"));
  EXPECT_THAT(refused({"list.csv", "--out", "."}), HasSubstr("would be lost"));
  EXPECT_THAT(refused({"photos/mid", "photos/mid", "--out", "twice"}),
              HasSubstr("would both be written"));
}

}  // namespace
}  // namespace covey::testing
