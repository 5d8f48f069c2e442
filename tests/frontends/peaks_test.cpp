// Training on peaks, and scoring them, from the command line.
#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>
#include <string>

#include "workspace.h"

namespace covey::testing {
namespace {

/// Each of train, valid, test and negatives as a .narrowPeak, and as the .fasta of its windows.
class PeakRun : public Workspace {
 protected:
  PeakRun() {
    std::mt19937 random(1);
    std::string genome(3000, 'N');
    for (char& base : genome) base = "ACGT"[random() % 4];
    folder.write("genome.fa", ">1\n" + genome);
    for (const std::string split : {"train", "valid", "test", "negatives"}) {
      std::string peaks;
      std::string windows;
      for (int row = 0; row < 8; ++row) {
        const auto start = 20 + random() % 2800;
        const auto summit = random() % 90;
        peaks +=
            fmt::format("chr1\t{}\t{}\tp{}\t5\t.\t1.5\t2\t3\t{}\n", start, start + 90, row, summit);
        windows += fmt::format(">p{}\n{}\n", row, genome.substr(start + summit - 10, 21));
      }
      folder.write(split + ".narrowPeak", peaks);
      folder.write(split + ".fasta", windows);
    }
  }

  void train_on(const std::string& ending, const Words& options) const {
    output_of(Words{"train", "deepbind", "--train", "train." + ending, "--valid", "valid." + ending,
                    "--test", "test." + ending, "--set", "data.negatives=negatives." + ending,
                    "--out", ending} +
              tiny_sweep() + options);
  }

  const Words with_genome{"--set", "data.genome=genome.fa", "--set", "data.peak_width=21"};
};

TEST_F(PeakRun, HasTheChecksumsAndTheWeightsOfARunOnItsWindows) {
  train_on("narrowPeak", with_genome);
  train_on("fasta", {});
  const auto data = [&](const char* file) { return nlohmann::json::parse(read(file)).at("data"); };
  EXPECT_EQ(data("narrowPeak/run.json"), data("fasta/run.json"));
  EXPECT_EQ(data("fasta/run.json").size(), 4);
  EXPECT_EQ(Table(read("narrowPeak/members.csv"), ',').column("digest"),
            Table(read("fasta/members.csv"), ',').column("digest"));
}

TEST_F(PeakRun, GivesAModelThatRemembersTheWidthAndTheGenome) {
  train_on("narrowPeak", with_genome);
  const std::string scores = output_of({"predict", "narrowPeak", "test.fasta"});
  EXPECT_EQ(output_of({"predict", "narrowPeak", "test.narrowPeak"}), scores);
  EXPECT_EQ(output_of({"evaluate", "narrowPeak", "test.narrowPeak", "--set",
                       "data.negatives=negatives.narrowPeak"}),
            output_of({"evaluate", "narrowPeak", "test.fasta", "--set",
                       "data.negatives=negatives.fasta"}));

  std::filesystem::rename(folder / "genome.fa", folder / "moved.fa");
  EXPECT_EQ(output_of({"predict", "narrowPeak", "test.fasta"}), scores);
  EXPECT_THAT(refusal_of({"predict", "narrowPeak", "test.narrowPeak"}),
              AllOf(HasSubstr("genome.fa"), HasSubstr("data.genome")));
  EXPECT_EQ(
      output_of({"predict", "narrowPeak", "test.narrowPeak", "--set", "data.genome=moved.fa"}),
      scores);
}

TEST_F(PeakRun, AsksForTheGenome) {
  for (const char* model : {"deepbind", "sequential"}) {
    EXPECT_THAT(refusal_of({"train", model, "--train", "train.narrowPeak"}),
                AllOf(HasSubstr("a genome is needed"), HasSubstr("data.genome")));
  }
}

}  // namespace
}  // namespace covey::testing
