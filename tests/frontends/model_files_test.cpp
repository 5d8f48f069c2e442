// covey inspect, covey import and covey export.
#include <nlohmann/json.hpp>

#include "workspace.h"

namespace covey::testing {
namespace {

using nlohmann::json;

using Inspect = Workspace;

TEST_F(Inspect, DescribesARunsModelInTextAndInJson) {
  output_of(training({"--out", "run"}));
  const json info = json::parse(output_of({"inspect", "run/best.covey", "--json"}));
  EXPECT_EQ(info.at("kind"), "model");
  EXPECT_EQ(info.at("model"), "deepbind");
  EXPECT_THAT(info.at("spec").get<std::string>(), HasSubstr("trials = 3"));
  ASSERT_EQ(info.at("members").size(), 1);
  const json& member = info.at("members").at(0);
  EXPECT_TRUE(member.at("settings").at("optimizer.lr").is_number_float());
  EXPECT_THAT(member.at("tensors").dump(), HasSubstr("[16,4,24]"));

  EXPECT_THAT(output_of({"inspect", "run/best.covey"}),
              AllOf(HasSubstr(info.at("run").get<std::string>()),
                    HasSubstr(member.at("id").get<std::string>()), HasSubstr("[16, 4, 24]"),
                    HasSubstr("trials = 3")));
  EXPECT_THAT(output_of({"inspect", "run"}), StartsWith("run/ensemble.covey\n"));
}

using Import = Workspace;

TEST_F(Import, WritesAFileThatBelongsToNoRun) {
  import_model();
  EXPECT_THAT(output_of({"inspect", "model.covey"}), HasSubstr("none (imported)"));
}

TEST_F(Import, KeepsItsOverridesInTheFile) {
  output_of(
      {"import", "deepbind", "released.txt", "--out", "model.covey", "--set", "model.window=1"});
  folder.write("two.fa", ">two\nAGGA\n");
  EXPECT_THAT(output_of({"predict", "model.covey", "two.fa"}), HasSubstr("two\t1.5\t"));
}

TEST_F(Import, RefusesAFileOfAnotherKind) {
  EXPECT_THAT(refusal_of({"import", "deepbind", "train.fa", "--out", "model.covey"}),
              HasSubstr("train.fa"));
}

TEST_F(Import, NeverOverwritesTheWeightsOrARun) {
  output_of(training({"--out", "run"}));
  for (const std::string out : {"released.txt", "run/best.covey"}) {
    EXPECT_THAT(refusal_of({"import", "deepbind", "released.txt", "--out", out}), HasSubstr(out));
  }
}

TEST_F(Import, ReproducesTheAuthorsScoresWithTheirReleasedModels) {
  SKIP_WITHOUT_REAL_DATA();
  const std::filesystem::path released = std::filesystem::absolute(real_data("deepbind-released"));
  const Table expected(read_file(released / "example.expected.tsv"), '\t');
  ASSERT_THAT(expected.header, SizeIs(4));
  for (const std::string& model : expected.header) {
    output_of(
        {"import", "deepbind", (released / (model + ".txt")).string(), "--out", "model.covey"});
    const Table table(output_of({"predict", "model.covey", (released / "example.seq").string()}),
                      '\t');
    ASSERT_EQ(table.rows.size(), expected.rows.size());
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      EXPECT_NEAR(std::stod(table.column("score")[row]), std::stod(expected.column(model)[row]),
                  1e-4)
          << model << ", row " << row;
    }
  }
}

using Export = Workspace;

TEST_F(Export, WritesAFileThatPredictsWithoutItsRun) {
  output_of(training({"--out", "run"}));
  const std::string ensemble = output_of({"predict", "run", "test.tsv"});
  const std::string member = output_of({"predict", "run", "test.tsv", "--member", "t001.f1.s0"});
  output_of({"export", "run", "all.covey"});
  EXPECT_THAT(output_of({"export", "run", "one.covey", "--member", "t001.f1.s0"}),
              HasSubstr("t001.f1.s0"));
  std::filesystem::remove_all(folder / "run");
  EXPECT_EQ(output_of({"predict", "all.covey", "test.tsv"}), ensemble);
  EXPECT_EQ(output_of({"predict", "one.covey", "test.tsv"}), member);
}

TEST_F(Export, RefusesAnyOtherFormat) {
  import_model();
  EXPECT_THAT(refusal_of({"export", "model.covey", "model.pt"}),
              AllOf(HasSubstr("model.pt"), HasSubstr("must end in .covey, .safetensors, .onnx")));
}

TEST_F(Export, NeverOverwritesItsSourceOrARun) {
  import_model();
  output_of(training({"--out", "run"}));
  for (const std::string out : {"model.covey", "run/best.covey"}) {
    EXPECT_THAT(refusal_of({"export", "model.covey", out}), HasSubstr(out));
  }
}

}  // namespace
}  // namespace covey::testing
