// covey under a launcher: the real mpirun, on this machine alone, or just a launcher's variables.
#include <csignal>
#include <thread>

#include "workspace.h"

namespace covey::testing {
namespace {

/// Empty in a build without MPI.
constexpr std::string_view kMpirun = COVEY_MPIRUN;

class Launched : public Workspace {
 protected:
  Outcome as_task(int rank, const Words& arguments, const Words& variables = {}) const {
    Launch command = launch(arguments);
    command.environment =
        variables + Words{"SLURM_STEP_NUM_TASKS=3", "SLURM_PROCID=" + std::to_string(rank)};
    return Process(command).finish();
  }
};

TEST_F(Launched, ACommandOtherThanTrainRunsOnRankZeroAlone) {
  const Outcome first = as_task(0, {"models"});
  EXPECT_THAT(first.out, HasSubstr("deepbind"));
  EXPECT_THAT(first.err, HasSubstr("rank 0 of 3 runs this alone"));
  const Outcome second = as_task(1, {"models"});
  EXPECT_EQ(second.status, 0);
  EXPECT_EQ(second.out + second.err, "");
}

TEST_F(Launched, EachTaskTrainsByItselfIfMpiIsSwitchedOff) {
  EXPECT_EQ(as_task(1, training({"--out", "run"}), {"COVEY_MPI=off"}).status, 0);
  EXPECT_TRUE(exists("run/best.covey"));
}

TEST_F(Launched, AnInteractiveShellOfSrunIsNoRank) {
  const Outcome outcome = as_task(0, training({"--dry-run"}), {"SLURM_PTY_PORT=1"});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Launched, ABuildWithoutMpiSaysSoOnceAndTrainsNothing) {
  if (COVEY_HAS_MPI) GTEST_SKIP() << "this build has MPI";
  const Outcome first = as_task(0, training());
  EXPECT_EQ(first.status, 2);
  EXPECT_THAT(first.err, HasSubstr("built without MPI"));
  EXPECT_THAT(as_task(1, training()).err, IsEmpty());
  EXPECT_FALSE(exists("runs"));
}

class Mpirun : public Workspace {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_THREAD__
    GTEST_SKIP() << "TSan cannot see how Open MPI's own threads synchronise";
#endif
    if (kMpirun.empty()) GTEST_SKIP() << "this build has no Open MPI";
  }

  /// Two ranks run `first`, and one runs `last`. Open MPI does not free all that it takes.
  Launch job(const Words& first, const Words& last) const {
    return {.words = Words{std::string(kMpirun), "--allow-run-as-root", "--oversubscribe", "--host",
                           "localhost:3", "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "-n",
                           "2", kCovey} +
                     first + Words{":", "-n", "1"} + last,
            .folder = folder.path(),
            .environment = {"LSAN_OPTIONS=detect_leaks=0", "TMPDIR=" + sessions.path().string()}};
  }

  static int count_of(std::string_view part, std::string_view text) {
    int count = 0;
    for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
      ++count;
    return count;
  }

  ScratchFolder sessions;
};

TEST_F(Mpirun, ThreeRanksWriteOneRunThatEqualsOneRanks) {
  // A member has more than one message of MPI holds.
  Words command = training({"--valid", "test.tsv"});
  for (const char* setting :
       {"model.hidden=65536", "model.motif_init=0.3", "model.hidden_init=0.1", "optimizer.lr=1e-6",
        "train.steps=2", "train.batch=2", "sweep.folds=1", "sweep.refits=0"})
    command.insert(command.end(), {"--set", setting});
  output_of(command + Words{"--out", "alone"});
  const Words spread = command + Words{"--out", "run"};
  const Outcome outcome = Process(job(spread, Words{kCovey} + spread)).finish();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(count_of("The run is in", outcome.out), 1) << outcome;
  EXPECT_THAT(outcome.out, Not(HasSubstr("\x1b")));
  EXPECT_EQ(count_of("dinucleotide", outcome.err), 1) << outcome;
  EXPECT_THAT(read("run/run.json"),
              AllOf(ContainsRegex("trained_by[^]]*1"), ContainsRegex("trained_by[^]]*2")));
  EXPECT_EQ(read("run/members.csv"), read("alone/members.csv"));
  EXPECT_EQ(read("run/metrics.csv"), read("alone/metrics.csv"));
  EXPECT_EQ(output_of({"predict", "run", "test.tsv", "--member", "t001.f0.s0"}),
            output_of({"predict", "alone", "test.tsv", "--member", "t001.f0.s0"}));
}

TEST_F(Mpirun, ARankThatCannotEvenReadItsOptionsIsReportedOnce) {
  const Outcome outcome =
      Process(job(training(), Words{kCovey} + training({"--pack", "x"}))).finish();
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_EQ(count_of("error: ", outcome.err), 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("error: rank 2 on [^ ]+: --pack"));
  EXPECT_FALSE(exists("runs"));
}

TEST_F(Mpirun, AKilledRankEndsTheJobAndWhatWasWrittenStaysWhole) {
  const Words command =
      training({"--set", "train.steps=1000000000", "--set", "train.validate_every=10", "--set",
                "train.checkpoint_seconds=0.1", "--out", "run"});
  Process mpirun(
      job(command, Words{"sh", "-c", "echo $$ > id; exec \"$@\"", "sh", kCovey} + command));
  while (!exists("run/checkpoints/members.covey") && !mpirun.has_ended())
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  ASSERT_FALSE(mpirun.has_ended()) << mpirun.finish();
  ASSERT_EQ(kill(std::stoi(read("id")), SIGKILL), 0);
  const Outcome outcome = mpirun.finish();
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.out + outcome.err, ContainsRegex("waiting for rank 2|rank 2 .*signal 9"));
  EXPECT_THAT(output_of({"inspect", "run/checkpoints/members.covey"}), HasSubstr("deepbind"));
  EXPECT_THAT(Table(read("run/members.csv"), ',').rows, SizeIs(6));
}

TEST_F(Mpirun, ResumesWhatOneProcessBegan) {
  const Words command = training({"--set", "train.steps=2000", "--set", "train.validate_every=500",
                                  "--set", "sweep.halving=2"});
  output_of(command + Words{"--out", "alone"});
  Process first(launch(command + Words{"--out", "run"}));
  ASSERT_TRUE(first.wait_for_message("search"));
  first.send(SIGTERM);
  first.finish();
  const Words resume{"resume", "run", "--set", "sweep.trials=3"};
  const Outcome outcome = Process(job(resume, Words{kCovey} + resume)).finish();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("devices of 3 workers"));
  EXPECT_EQ(read("run/members.csv"), read("alone/members.csv"));
  EXPECT_EQ(read("run/metrics.csv"), read("alone/metrics.csv"));
}

}  // namespace
}  // namespace covey::testing
