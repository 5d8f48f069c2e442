// The page that a run leaves, and covey report.
#include <covey/image.h>
#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "workspace.h"

namespace covey::testing {
namespace {

class ReportCommand : public Workspace {
 protected:
  nlohmann::json findings() const {
    return nlohmann::json::parse(read("run/checkpoints/findings.json"));
  }

  /// Of a run of one step, on the same data for training and test.
  void train_briefly(const std::string& model, const std::string& data,
                     const Words& settings) const {
    Words arguments{"train", model, "--train", data, "--test", data, "--out", "run"};
    for (const std::string& setting : settings + Words{"train.steps=1", "train.batch=2"})
      arguments = arguments + Words{"--set", setting};
    output_of(arguments);
  }

  void write_pictures(int height, int width) const {
    std::filesystem::create_directory(folder / "set");
    for (int i = 0; i < 3; ++i) {
      write_image(
          folder / fmt::format("set/<{}>.png", i),
          {{{height, width, 1}, std::vector(std::size_t{1} * height * width, 0.4F + i / 10.0F)}});
    }
  }
};

TEST_F(ReportCommand, ARunsFindingsAgreeWithItsTestFiguresAndOutliveItsData) {
  output_of(training({"--test", "test.tsv", "--out", "run"}));
  const nlohmann::json found = findings();
  const nlohmann::json test = nlohmann::json::parse(read("run/run.json"))["test"]["ensemble"];
  double area = 0;
  const std::vector<std::array<double, 2>> roc = found["roc"];
  for (std::size_t i = 1; i < roc.size(); ++i)
    area += (roc[i][0] - roc[i - 1][0]) * (roc[i][1] + roc[i - 1][1]) / 2;
  EXPECT_NEAR(area, test["auc"].get<double>(), 1e-4);
  double right = 0;
  for (const nlohmann::json& cell : found["confusion"])
    right += cell[0] == cell[1] ? cell[2].get<double>() : 0;
  EXPECT_DOUBLE_EQ(right / 20, test["accuracy"].get<double>());
  EXPECT_THAT(read("run/report.html"), AllOf(HasSubstr("ROC curve"), HasSubstr(" predict run ")));

  for (const char* name : {"train.fa", "test.tsv", "run/ensemble.covey", "run/report.html"})
    std::filesystem::remove(folder / name);
  std::filesystem::rename(folder / "run", folder / "a run");
  EXPECT_EQ(output_of({"report", "a run"}), "Wrote a run/report.html\n");
  EXPECT_THAT(read("a run/report.html"),
              AllOf(HasSubstr("ROC curve"), HasSubstr(" predict &#39;a run&#39; ")));
}

TEST_F(ReportCommand, WithoutTestDataAMemberIsShownOnRowsThatItDidNotTrainOn) {
  output_of(Words{"train", "deepbind", "--train", "values.tsv", "--out", "run"} + tiny_sweep());
  const nlohmann::json found = findings();
  EXPECT_EQ(found["split"], "valid");
  EXPECT_THAT(found["model"].get<std::string>(), ContainsRegex("^t00.\\.f.\\.s0$"));
  EXPECT_EQ(found["scatter"].size(), 20);
  EXPECT_THAT(read("run/report.html"), HasSubstr("Predicted against measured"));
}

TEST_F(ReportCommand, ADenoisersNoiseIsOfTheSpecsStrength) {
  write_pictures(40, 140);
  train_briefly("dncnn", "set",
                {"model.depth=3", "model.width=0.1", "data.patch=8", "data.noise=25.5"});
  const nlohmann::json shown = findings()["denoised"];
  ASSERT_EQ(shown.size(), 3);
  EXPECT_NEAR(shown[0]["noisy_psnr"].get<double>(), 20, 0.3);
  EXPECT_THAT(read("run/report.html"), HasSubstr("<h3>&lt;0&gt;.png</h3>"));
}

TEST_F(ReportCommand, ADetectorsBoxesAreInTheirPicturesOwnPixels) {
  write_pictures(60, 90);
  folder.write("set/boxes.csv",
               "image,class,xmin,ymin,xmax,ymax\n<0>.png,<i>,10,10,80,50\n<1>.png,<i>,5,5,40,50\n");
  train_briefly("yolo", "set",
                {"data.size=32", "model.depth=18", "model.width=0.05", "model.anchors=1"});
  EXPECT_THAT(
      read("run/report.html"),
      AllOf(HasSubstr("viewBox=\"0 0 90 60\""),
            HasSubstr("x=\"10.0\" y=\"10.0\" width=\"70.0\" height=\"40.0\"><title>&lt;i&gt;")));
}

TEST_F(ReportCommand, AReportThatCannotBeWrittenFailsNoRun) {
  folder.write("run/checkpoints/findings.json/in the way", "");
  const Outcome outcome = covey(training({"--out", "run"}));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("the report will not show what the model learned"));
  EXPECT_THAT(read("run/report.html"), HasSubstr("Best settings"));
}

TEST_F(ReportCommand, AFailedRunLeavesAPageThatSaysWhy) {
  EXPECT_EQ(covey(training({"--out", "run", "--set", "optimizer.lr=1e30"})).status, 1);
  EXPECT_THAT(read("run/report.html"),
              AllOf(HasSubstr("This run failed"), HasSubstr("every member diverged")));
}

TEST_F(ReportCommand, ResumingACompleteRunWritesTheReportThatItLacks) {
  output_of(training({"--out", "run"}));
  std::filesystem::remove(folder / "run/report.html");
  output_of({"resume", "run"});
  EXPECT_THAT(read("run/report.html"), HasSubstr("Use the model"));
}

TEST_F(ReportCommand, RefusesAFolderWithoutARun) {
  EXPECT_THAT(refusal_of({"report", "."}), HasSubstr("no run folder"));
}

}  // namespace
}  // namespace covey::testing
