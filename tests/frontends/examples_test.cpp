// The programs and specs of examples/, and the examples in each command's help.
#include <covey/image.h>
#include <fmt/core.h>

#include <cmath>
#include <string>

#include "workspace.h"

namespace covey::testing {
namespace {

class Examples : public Workspace {
 protected:
  Outcome start(const Words& words) const {
    return Process({.words = words, .folder = folder.path()}).finish();
  }

  std::string example(const std::string& name, const Words& arguments = {}) const {
    const Outcome outcome = start(Words{COVEY_EXAMPLES "/" + name} + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }

  static double last_number(const std::string& text) {
    return std::stod(text.substr(text.rfind(' ')));
  }

  /// Two steps of the spec, on a narrow network if it is of images.
  void run_spec(const std::string& model, const std::string& data, const Words& settings) const {
    Words arguments{"train",     source_path("examples/specs/" + model + ".toml"),
                    "--train",   data,
                    "--out",     "run",
                    "--threads", "1"};
    for (const std::string& setting : Words{"train.steps=2", "train.batch=2"} + settings)
      arguments = arguments + Words{"--set", setting};
    output_of(arguments);
    EXPECT_THAT(Table(read("run/members.csv"), ',').column("state"), ::testing::Each("complete"));
    EXPECT_TRUE(exists("run/best.covey"));
  }

  /// Makes photos/, with two classes of six images, and a box for each.
  void make_photos() const {
    std::string boxes = "image,class,xmin,ymin,xmax,ymax\n";
    for (int i = 0; i < 12; ++i) {
      const std::string name = fmt::format("{}/{}.png", i % 2 == 0 ? "even" : "odd", i);
      std::filesystem::create_directories((folder / "photos" / name).parent_path());
      write_image(folder / "photos" / name,
                  {{{8, 8, 1}, std::vector<float>(64, static_cast<float>(i) / 12)}});
      boxes += fmt::format("photos/{},thing,1,1,{},7\n", name, 3 + i % 5);
    }
    folder.write("boxes.csv", boxes);
  }
};

TEST_F(Examples, TheCustomModelIsShortAndLearnsALineDespiteOutliers) {
  EXPECT_LT(split(read_file(source_path("examples/custom_model.cpp")), '\n').size(), 60);
  std::string table = "x,y\n";
  for (int i = 0; i < 100; ++i)
    table += fmt::format("{},{}\n", i, i % 10 == 5 ? 100.5 : i / 25.0);  // The mean is 10 too high.
  folder.write("table.csv", table);
  folder.write("new.csv", "x\n50\n");
  example("custom_model", {"train", "--train", "table.csv", "--out", "run"});
  const Table result(example("custom_model", {"predict", "run", "new.csv"}), '\t');
  EXPECT_NEAR(std::stod(result.column("score").at(0)), 2, 0.5);
}

TEST_F(Examples, AThousandRegressorsLearnTheirFunction) {
  const std::string text = example("regressors");
  EXPECT_THAT(text, StartsWith("Of 1000 networks"));
  EXPECT_NEAR(last_number(text), 20 + 10 * std::sin(0.75), 0.5);
}

TEST_F(Examples, TheProgramInCPredictsWhatTheCommandDoes) {
  import_model();
  EXPECT_EQ(
      Table("score\n" + example("predict", {"model.covey", "test.tsv"}), '\t').column("score"),
      Table(output_of({"predict", "model.covey", "test.tsv"}), '\t').column("score"));
  const Outcome outcome = start({COVEY_EXAMPLES "/predict", "absent.covey", "test.tsv"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("absent.covey"));
}

TEST_F(Examples, PythonTrainsAndPredictsThroughCtypes) {
  if (COVEY_IS_SANITIZED) GTEST_SKIP() << "Python cannot load a library that has a sanitizer";
  for (const std::string& python :
       Words{source_path(".venv/bin/python"), "python3", "/usr/bin/python3"}) {
    if (start({"/usr/bin/env", python, "-c", "import numpy"}).status != 0) continue;
    const Outcome outcome =
        start({"/usr/bin/env", python, source_path("examples/train_and_predict.py"),
               COVEY_LIBRARIES "/libcovey_c.so"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_LT(last_number(outcome.out), 0.02);
    return;
  }
  GTEST_SKIP() << "no Python has NumPy";
}

TEST_F(Examples, TheSpecOfDeepBindRuns) {
  run_spec("deepbind", "train.fa", {"sweep.trials=2", "data.min_negatives=64"});
}

TEST_F(Examples, TheSpecOfTheResNetFamilyRuns) {
  make_photos();
  run_spec("resnet", "photos", {"model.width=0.05", "optimizer.lr=1e-6"});
  EXPECT_THAT(Table(read("run/trials.csv"), ',').rows, SizeIs(5));
}

TEST_F(Examples, TheSpecOfTheStripVggRuns) {
  make_photos();
  run_spec("strip-vgg", "photos", {"model.width=0.02"});
}

TEST_F(Examples, TheSpecOfDnCnnRuns) {
  make_photos();
  run_spec("dncnn", "photos", {"model.width=0.05", "data.patch=8"});
}

TEST_F(Examples, TheSpecOfYoloRuns) {
  make_photos();
  run_spec("yolo", "boxes.csv", {"model.width=0.05", "data.size=32"});
}

/// The lines of the help that follow the heading, up to an empty one, less their indent.
Words help_section(const std::string& help, const std::string& heading) {
  Words lines;
  bool inside = false;
  for (const std::string& line : split(help, '\n')) {
    if (inside && line.size() > 2 && line[2] != ' ') lines.push_back(line.substr(2));
    inside = line == heading || (inside && !line.empty());
  }
  return lines;
}

TEST_F(Examples, EveryCommandsHelpHasSomeThatGetAsFarAsTheirFiles) {
  for (const std::filesystem::path program :
       {kCovey, kCoveyDeepbind, COVEY_EXAMPLES "/custom_model"}) {
    std::filesystem::remove(folder / "sweep.toml");
    const Words commands = help_section(start({program, "--help"}).out, "Commands:");
    EXPECT_GE(commands.size(), 10);
    for (const std::string& entry : commands) {
      const std::string command = split(entry, ' ').front();
      const Words lines = help_section(start({program, command, "--help"}).out, "Examples:");
      EXPECT_THAT(lines, Not(IsEmpty())) << program << " " << command;
      // These two need no file, and so are stopped by a value that only running them refuses.
      const bool is_long = command == "demo" || command == "selftest";
      for (const std::string& line : lines) {
        const Outcome outcome =
            start({"/bin/sh", "-c", "\"$0\"/" + line + (is_long ? " --threads 9999" : ""),
                   program.parent_path()});
        EXPECT_EQ(outcome.status, command == "models" ? 0 : 2) << line << "\n" << outcome;
        EXPECT_THAT(outcome.err, AllOf(Not(HasSubstr("--help`")), Not(HasSubstr("unknown")),
                                       Not(HasSubstr("--set:"))))
            << line;
      }
    }
  }
}

}  // namespace
}  // namespace covey::testing
