// covey predict and covey evaluate.
#include <cmath>
#include <nlohmann/json.hpp>

#include "workspace.h"

namespace covey::testing {
namespace {

using nlohmann::json;

class Predict : public Workspace {
 protected:
  Predict() { import_model(); }
};

TEST_F(Predict, PrintsAHeaderAndARowForEachInputInOrder) {
  folder.write("first.fa", ">none\nAAAA\n>two\nAGGA\n");
  folder.write("second.fa", ">one\nAGAA\n");
  const Table table(
      output_of({"predict", "model.covey", "first.fa", "second.fa", "--set", "model.window=0"}),
      '\t');
  EXPECT_THAT(table.header, ElementsAre("name", "score", "probability"));
  EXPECT_THAT(table.column("name"), ElementsAre("none", "two", "one"));
  // Without a G, the best that the motif meets is the padding's quarter of one.
  EXPECT_THAT(table.column("score"), ElementsAre("-0.5", "3", "1"));
  EXPECT_EQ(std::stof(table.column("probability")[1]),
            static_cast<float>(1 / (1 + std::exp(-3.0))));
}

TEST_F(Predict, GivesARegressionInItsOwnUnitsWithoutAProbability) {
  output_of(Words{"train", "deepbind", "--train", "values.tsv", "--out", "run"} + tiny_sweep());
  const Table table(output_of({"predict", "run", "values.tsv"}), '\t');
  EXPECT_THAT(table.header, ElementsAre("name", "score"));
  EXPECT_NEAR(std::stod(table.column("score").at(0)), 1005, 10);
  EXPECT_TRUE(
      json::parse(output_of({"evaluate", "run", "values.tsv", "--json"})).contains("pearson"));
}

TEST_F(Predict, TakesARunFolderForItsEnsembleOrForAnyMember) {
  output_of(training({"--out", "run"}));
  const std::string scores = output_of({"predict", "run", "test.tsv"});
  EXPECT_EQ(scores, output_of({"predict", "run/ensemble.covey", "test.tsv"}));
  EXPECT_NE(scores, output_of({"predict", "run", "test.tsv", "--member", "t001.f0.s0"}));
  EXPECT_THAT(refusal_of({"predict", "run", "test.tsv", "--member", "t009.f0.s0"}),
              HasSubstr("t009.f0.s0"));
}

TEST_F(Predict, AppliesAndChecksOverrides) {
  folder.write("two.fa", ">two\nAGGA\n");
  // A window of one base holds one G, and the padding beside it a quarter.
  EXPECT_THAT(output_of({"predict", "model.covey", "two.fa", "--set", "model.window=1"}),
              HasSubstr("two\t1.5\t"));
  EXPECT_THAT(refusal_of({"predict", "model.covey", "two.fa", "--set", "model.widow=1"}),
              HasSubstr("model.widow"));
}

TEST_F(Predict, WritesToAFileInPlaceOfStandardOutput) {
  folder.write("scores.tsv", std::string(10'000, 'x'));
  EXPECT_THAT(output_of({"predict", "model.covey", "test.tsv", "--out", "scores.tsv"}), IsEmpty());
  EXPECT_EQ(read("scores.tsv"), output_of({"predict", "model.covey", "test.tsv"}));
}

TEST_F(Predict, WritesCommasToAFileThatIsNamedCsv) {
  import_model();
  folder.write("odd.fa", ">a,=1+1\nACGG\n>=b\nACGT\n");
  output_of({"predict", "model.covey", "odd.fa", "--out", "scores.csv"});
  EXPECT_THAT(split(read("scores.csv"), '\n'),
              IsSupersetOf(std::vector<::testing::Matcher<std::string>>{
                  StartsWith("name,score"), StartsWith("\"a,=1+1\","), StartsWith("'=b,")}));
}

TEST_F(Predict, NeverOverwritesItsInputs) {
  folder.write("data/peaks.fa", read("train.fa"));
  std::filesystem::create_symlink("test.tsv", folder / "link.tsv");
  for (const std::string out : {"test.tsv", "./model.covey", "link.tsv", "data/peaks.fa"}) {
    EXPECT_THAT(refusal_of({"predict", "model.covey", "test.tsv", "data", "--out", out}),
                HasSubstr(out + ": this file is an input"));
  }
}

TEST_F(Predict, ReplacesItsOwnFileInARunFolderButNoneOfTheRuns) {
  output_of(training({"--out", "run"}));
  folder.write("run/scores.tsv", "");
  output_of({"predict", "run", "test.tsv", "--out", "run/scores.tsv"});
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / "run")) {
    const std::string name = entry.path().filename().string();
    if (entry.is_directory() || name == "scores.tsv" || name.starts_with('.')) continue;
    EXPECT_THAT(refusal_of({"predict", "model.covey", "test.tsv", "--out", entry.path().string()}),
                HasSubstr("belongs to a run"));
  }
}

TEST_F(Predict, RefusesAnOutputWithNoFolderToGoIn) {
  EXPECT_THAT(refusal_of({"predict", "model.covey", "test.tsv", "--out", "absent/scores.tsv"}),
              HasSubstr("there is no folder absent"));
}

TEST_F(Predict, FailsWithStatusOneWhenTheDiskIsFull) {
  const Outcome to_file = covey({"predict", "model.covey", "test.tsv", "--out", "/dev/full"});
  EXPECT_EQ(to_file.status, 1);
  EXPECT_THAT(to_file.err, HasSubstr("/dev/full: cannot write"));

  const Outcome redirected =
      Process({.words = {"/bin/sh", "-c", "\"$0\" predict model.covey test.tsv >/dev/full", kCovey},
               .folder = folder.path()})
          .finish();
  EXPECT_EQ(redirected.status, 1);
  EXPECT_THAT(redirected.err, HasSubstr("cannot write to standard output"));
}

TEST_F(Predict, EndsQuietlyWhenItsReaderHasGone) {
  Channel pipe = Channel::pipe();
  pipe.close_reading_end();
  Launch command = launch({"predict", "model.covey", "test.tsv"});
  command.out = pipe.writing_end();
  const Outcome outcome = Process(command).finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, Not(HasSubstr("error")));
}

using Evaluate = Predict;

TEST_F(Evaluate, PrintsATableOrOneJsonObject) {
  folder.write("pair.tsv", "sequence\tlabel\nAAAA\t0\nAGGA\t1\n");
  EXPECT_EQ(output_of({"evaluate", "model.covey", "pair.tsv"}),
            "rows      2\nloss      0.2613\naccuracy  1.0000\nauc       1.0000\n");
  const json result = json::parse(output_of({"evaluate", "model.covey", "pair.tsv", "--json"}));
  EXPECT_EQ(result.size(), 4);
  EXPECT_EQ(result.at("rows"), 2);
  EXPECT_EQ(result.at("auc"), 1);
  EXPECT_NEAR(result.at("loss").get<double>(),
              (std::log1p(std::exp(-0.5)) + std::log1p(std::exp(-3.0))) / 2, 1e-6);
}

TEST_F(Evaluate, GivesNullForAMetricThatTheDataLeavesUndefined) {
  output_of(Words{"train", "deepbind", "--train", "values.tsv", "--out", "run"} + tiny_sweep());
  folder.write("level.tsv", "sequence\tvalue\nAAAA\t2.5\nAGGA\t2.5\n");
  EXPECT_TRUE(
      json::parse(output_of({"evaluate", "run", "level.tsv", "--json"})).at("pearson").is_null());
  EXPECT_THAT(output_of({"evaluate", "run", "level.tsv"}), ContainsRegex("pearson +n/a"));
}

TEST_F(Evaluate, TakesNegativesFromAFileOfTheirOwn) {
  folder.write("negatives.fa", ">n1\nAAAA\n>n2\nTTTT\n");
  EXPECT_THAT(
      output_of({"evaluate", "model.covey", "train.fa", "--set", "data.negatives=negatives.fa"}),
      ContainsRegex("rows +42\n"));
}

}  // namespace
}  // namespace covey::testing
