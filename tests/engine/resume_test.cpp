// Stopping a run and going on with it.
#include <fstream>
#include <thread>

#include "engine/sweep/shelves.h"
#include "engine/sweep/spread/local_ranks.h"
#include "kernels/cpu/cpu.h"
#include "stopped_runs.h"

namespace covey::engine {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::read_file;
using testing::refusal;

class Resume : public StoppedRun {
 protected:
  /// Each process gets a little further, on other threads and in other packs.
  void expect_same_however_often_stopped(int reports) {
    const std::string expected = tables_if_never_stopped();
    int stops = 0;
    while (!go(reports + stops / 4, {.context = {.threads = 1 + stops % 2}, .pack = stops % 3}))
      ASSERT_LT(++stops, 500);
    EXPECT_GT(stops, 2);
    EXPECT_EQ(tables_in(path), expected);
    EXPECT_EQ(summary.samples, whole.samples) << "no step is lost or repeated";
  }

  void replace_in(std::string_view name, const std::string& before, const std::string& after) {
    std::string text = read_file(path / name);
    ASSERT_THAT(text, HasSubstr(before));
    std::ofstream(path / name) << text.replace(text.find(before), before.size(), after);
  }

  void damage(std::string_view name) {
    fs::resize_file(path / name, fs::file_size(path / name) - 1);
  }
};

TEST_F(Resume, IsExactFromAnyRoundOrValidation) { expect_same_however_often_stopped(3); }

TEST_F(Resume, IsExactWithDropoutMomentumShufflesAndHalving) {
  model = models::deepbind();
  data = {Dataset::from_sequences(positives(40))};
  spec = short_calibration().set("sweep.halving", 2);
  expect_same_however_often_stopped(4);
}

TEST_F(Resume, IsExactInTheMiddleOfARoundAndOfALaterEpoch) {
  // A round of so many operations is several slices, between which it can stop.
  model = {.name = "normed", .forward = [](const Scope& scope, Tensor x) {
             x = relu(nn::batch_norm(scope / "norm", nn::dense(scope / "first", x, 600)));
             return nn::dense(scope / "out", relu(nn::dense(scope / "second", x, 600)), 1);
           }};
  spec = Spec::parse(
      "train = { batch = 128, steps = 9, validate_every = 6 }\n"
      "sweep = { seeds = 2, refits = 1 }");
  ASSERT_FALSE(go(1));
  const auto steps = saved_steps();
  ASSERT_EQ(steps.size(), 1) << "its neighbour has not had its turn";
  EXPECT_LT(steps.begin()->second, 6);
  EXPECT_TRUE(fs::exists(path / "checkpoints/t000.f0.s0.covey"))
      << "a large member has its own file";
  EXPECT_THAT(refusal([&] { Predictor::load(path, {model}, {.member = "t000.f0.s0"}); }),
              HasSubstr("none before its first validation"));
  expect_same_however_often_stopped(2);
}

TEST_F(Resume, IsExactOnOtherNumbersOfRanks) {
  spec.set("sweep.halving", 2).set("train.checkpoint_seconds", 0);
  const std::string expected = tables_if_never_stopped();
  int stops = 0;
  for (bool has_ended = false; !has_ended; ++stops) {
    LocalRanks ranks(std::vector<std::string>(1 + (stops + 2) % 3, "ash"));
    std::vector<std::jthread> others;
    for (int rank = 1; rank < ranks[0].count(); ++rank) {
      others.emplace_back([&, rank, resumes = stops > 0] {
        assist(model, data, spec,
               {.context = {.threads = 1}, .out = path, .resume = resumes, .ranks = &ranks[rank]});
      });
    }
    has_ended = go(2 + stops, {.context = {.threads = 1}, .ranks = &ranks[0]});
  }
  EXPECT_GT(stops, 3);
  EXPECT_EQ(tables_in(path), expected);
}

TEST_F(Resume, NeedsNothingButTheSpec) {
  ASSERT_FALSE(go(12));
  for (const fs::path& each : std::vector<fs::path>(fs::directory_iterator(path), {})) {
    if (each.filename() != "spec.toml") fs::remove_all(each);
  }
  const std::string expected = tables_if_never_stopped();
  spec = {};
  ASSERT_TRUE(go());
  EXPECT_EQ(tables_in(path), expected);
}

TEST_F(Resume, FallsBackFromADamagedCheckpointToTheOneBefore) {
  const std::string expected = tables_if_never_stopped();
  ASSERT_FALSE(go(12));
  const auto before = saved_steps();
  ASSERT_FALSE(go(12));
  ASSERT_NE(saved_steps(), before);
  damage("checkpoints/members.covey");
  ASSERT_FALSE(go(1));
  EXPECT_THAT(warnings, AllOf(HasSubstr("members.covey: the file is truncated"),
                              HasSubstr("falls back to the checkpoint before it")));
  for (const auto& [member, step] : before) EXPECT_GE(saved_steps()[member], step);
  ASSERT_TRUE(go());
  EXPECT_EQ(tables_in(path), expected);
}

TEST_F(Resume, StartsMembersAgainIfAllTheirFilesAreDamaged) {
  ASSERT_FALSE(go(12));
  ASSERT_FALSE(go(12));
  for (const char* name : {"checkpoints/members.covey", "checkpoints/members.previous.covey"})
    damage(name);
  fs::resize_file(path / "run.json", 10);
  ASSERT_TRUE(go());
  EXPECT_THAT(warnings, HasSubstr("its members start again"));
  EXPECT_EQ(tables_in(path), tables_if_never_stopped());
}

TEST_F(Resume, RefusesChangedDataOrAChangedSpecByNameAndWritesNothing) {
  ASSERT_FALSE(go(12));
  const std::string before = read_file(path / "run.json");
  const auto why = [&] { return refusal([&] { go(); }); };
  const Splits same = data;
  data.test = linear_rows(10, 1, 0, 4);
  EXPECT_THAT(why(), HasSubstr("data.test has changed since the run began"));
  data.test = {};
  EXPECT_THAT(why(), HasSubstr("the run began with data.test"));
  data = same;

  spec = Spec().assign("train.steps=50");
  EXPECT_THAT(why(), AllOf(HasSubstr("--set: train.steps is 50"), HasSubstr("spec.toml has 40")));
  spec = Spec().assign("sweep.trials=3");
  EXPECT_THAT(why(), HasSubstr("it can only be raised"));
  spec = {};
  replace_in("spec.toml", "batch = 7", "batch = 8");
  EXPECT_THAT(why(), AllOf(HasSubstr("train.batch is 8"), HasSubstr("members.covey has 7")));
  replace_in("spec.toml", "batch = 8", "batch = 7");
  model = mlp(9);
  EXPECT_THAT(why(), HasSubstr("is not a member of this run's model mlp"));
  EXPECT_EQ(read_file(path / "run.json"), before);
}

TEST_F(Resume, NeverTakesTheCheckpointOfAnotherRun) {
  ASSERT_FALSE(go(12));
  fs::rename(path, folder / "other");
  ASSERT_FALSE(go(5));
  fs::copy(folder / "other/checkpoints", path / "checkpoints",
           fs::copy_options::overwrite_existing | fs::copy_options::recursive);
  EXPECT_THAT(refusal([&] { go(); }), HasSubstr("members.covey holds mlp from run "));
}

TEST_F(Resume, RefusesANewerFormatWithBothNumbersAndLeavesItAlone) {
  ASSERT_FALSE(go(12));
  const auto says_both = AllOf(HasSubstr("format version 2"), HasSubstr("up to version 1"));
  replace_in("run.json", "\"format\": 1", "\"format\": 2");
  EXPECT_THAT(refusal([&] { go(); }), says_both);
  replace_in("run.json", "\"format\": 2", "\"format\": 1");

  const fs::path file = path / "checkpoints/members.covey";
  io::Checkpoint newer = io::read_progress(file);
  newer.format = 2;
  io::write_checkpoint(file, newer);
  EXPECT_THAT(refusal([&] { go(); }), says_both);
  EXPECT_TRUE(fs::exists(file));
}

TEST_F(Resume, KeepsToTheVectorTargetOfTheRunOrSaysThatItCannot) {
  const std::string best = kernels::cpu::target();
  kernels::cpu::use_target("portable");
  const std::string expected = tables_if_never_stopped();
  const bool has_ended = go(12);
  kernels::cpu::use_target(best);
  ASSERT_FALSE(has_ended);
  fs::copy(path, folder / "copy", fs::copy_options::recursive);
  ASSERT_TRUE(go());
  EXPECT_EQ(tables_in(path), expected);
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(kernels::cpu::target(), best);

  path = folder / "copy";
  replace_in("run.json", R"("processor": "portable")", R"("processor": "NVIDIA H100")");
  ASSERT_TRUE(go());
  EXPECT_THAT(warnings, AllOf(HasSubstr("NVIDIA H100"), HasSubstr("no longer bit for bit")));
}

TEST_F(Resume, WithMoreTrialsTrainsOnlyTheNewOnesAndANewWinnersRefits) {
  spec = Spec::parse(R"(
    optimizer.lr = { grid = [1e-6, 5e-3, 4e-2, 1e-7] }
    train = { batch = 7, steps = 40 }
    sweep = { trials = 2, refits = 1 }
  )");
  const double samples_of_one = 7 * 40;
  ASSERT_TRUE(go());
  ASSERT_EQ(summary.members.back().id, "t001.refit.s0");
  EXPECT_TRUE(holds_complete_run(path));

  spec.set("sweep.trials", 3);
  ASSERT_TRUE(go());
  EXPECT_EQ(summary.members.back().id, "t002.refit.s0");
  EXPECT_EQ(summary.samples, (3 + 2) * samples_of_one);
  EXPECT_EQ(Predictor::load(path, {model}).members(), std::vector<std::string>{"t002.refit.s0"});

  spec.set("sweep.trials", 4);
  ASSERT_FALSE(go(1));
  EXPECT_FALSE(holds_complete_run(path));
  EXPECT_THAT(read_file(path / "spec.toml"), HasSubstr("trials = 4"));
  ASSERT_TRUE(go());
  EXPECT_EQ(summary.samples, (3 + 2 + 1) * samples_of_one);
  EXPECT_EQ(tables_in(path), tables_if_never_stopped());
}

TEST_F(Resume, LeavesNoOptimizerStateAndStaysWithinTheDiskThatWasForetold) {
  model = mlp(256);
  spec.set("sweep.halving", 2).set("train.batch", 2);
  const TrainOptions options;
  const Job job(model, data, spec, options);
  std::uintmax_t most = 0;
  for (bool has_ended = false; !has_ended;) {
    has_ended = go(14);
    std::uintmax_t bytes = 0;
    for (const auto& each : fs::recursive_directory_iterator(path))
      bytes += each.is_regular_file() ? each.file_size() : 0;
    most = std::max(most, bytes);
  }
  EXPECT_LE(most, disk_needed(job));
  EXPECT_GT(most, disk_needed(job) / 3);

  const std::vector<fs::path> files = io::list_shelf_files(path);
  ASSERT_EQ(files.size(), 2);
  for (const fs::path& file : files) {
    for (const io::StoredMember& member : io::read_progress(file).members)
      EXPECT_TRUE(member.state.empty() && !member.tensors.empty()) << member.id;
  }
}

}  // namespace
}  // namespace covey::engine
