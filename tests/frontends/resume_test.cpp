// covey resume, and the ways in which a run comes to need it.
#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <deque>
#include <random>
#include <set>
#include <thread>

#include "workspace.h"

namespace covey::testing {
namespace {

namespace fs = std::filesystem;

class Resuming : public Workspace {
 protected:
  /// Long enough to be caught at it.
  static Words longer(const Words& options) {
    return training(Words{"--set", "train.steps=1500", "--set", "train.validate_every=300", "--set",
                          "sweep.halving=2", "--set", "train.checkpoint_seconds=0.01"} +
                    options);
  }

  static Words endless(const Words& options = {"--out", "run"}) {
    return training(Words{"--set", "train.steps=1000000000"} + options);
  }

  std::string tables(const std::string& run) const {
    return read(run + "/members.csv") + read(run + "/metrics.csv") + read(run + "/trials.csv");
  }

  void wait_for_file(const Process& process, const std::string& name) const {
    while (!exists(name) && !process.has_ended())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
};

TEST_F(Resuming, AfterKillsAtRandomMomentsGivesTheSameTables) {
  const auto start = std::chrono::steady_clock::now();
  output_of(longer({"--out", "whole"}));
  const auto length = std::chrono::steady_clock::now() - start;

  std::minstd_rand random(6);  // NOLINT(*-random-generator-seed, cert-msc*): to be repeatable.
  int kills = 0;
  for (const int signal : {SIGKILL, SIGKILL, SIGTERM, SIGKILL, SIGKILL}) {
    const std::string threads = std::to_string(1 + kills % 2);
    Process process(launch(exists("run") ? Words{"resume", "run", "--threads", threads}
                                         : longer({"--out", "run"})));
    wait_for_file(process, "run/spec.toml");
    std::this_thread::sleep_for(length * (random() % 100) / 300);
    process.send(signal);
    kills += process.finish().status == 0 ? 0 : 1;
  }
  EXPECT_GT(kills, 0);
  output_of({"resume", "run"});
  EXPECT_EQ(tables("run"), tables("whole"));
}

TEST_F(Resuming, IsOfferedAtTheFirstSignalWhichSavesAndWhileItRunsIsRefused) {
  Process process(launch(endless({"--out", "my run"})));
  ASSERT_TRUE(process.wait_for_message("search"));
  const Outcome second = covey({"resume", "my run"});
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr("another run is using this folder"));

  process.send(SIGINT);
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.status, 130);
  EXPECT_THAT(outcome.err, HasSubstr("covey resume 'my run'\n"));
  Process next(launch({"resume", "my run"}));
  EXPECT_TRUE(next.wait_for_message("under way"));
  next.send(SIGKILL);
  EXPECT_THAT(next.finish().err, ContainsRegex("with 0 finished, [1-6] under way"));
}

TEST_F(Resuming, LeavesACompleteRunAsItIsEvenWithoutItsData) {
  output_of(training({"--out", "run"}));
  fs::remove(folder / "train.fa");
  const auto before = snapshot();
  EXPECT_THAT(output_of({"resume", "run"}), HasSubstr("is complete"));
  EXPECT_EQ(snapshot(), before);
}

TEST_F(Resuming, WritesAgainWhatACompleteRunHasLost) {
  output_of(training({"--out", "run"}));
  for (const char* name : {"run/best.covey", "run/ensemble.covey", "run/metrics.csv"}) {
    const std::string whole = read(name);
    if (whole.starts_with("member")) {
      fs::remove(folder / name);
    } else {
      folder.write(name, whole.substr(0, whole.size() - 1));
    }
    output_of({"resume", "run"});
    EXPECT_EQ(read(name), whole) << name;
  }
}

TEST_F(Resuming, FollowsDataThatHasMovedAndRefusesDataThatHasChanged) {
  output_of(training({"--out", "whole", "--set", "sweep.trials=5"}));
  fs::create_directory(folder / "project");
  fs::rename(folder / "train.fa", folder / "project/train.fa");
  output_of(Words{"train", "deepbind", "--train", "project/train.fa", "--out", "project/run"} +
            tiny_sweep());
  fs::rename(folder / "project", folder / "moved");
  output_of({"resume", "moved/run", "--set", "sweep.trials=4"});

  fs::rename(folder / "moved/train.fa", folder / "renamed.fa");
  const Words more{"resume", "moved/run", "--set", "sweep.trials=5"};
  EXPECT_THAT(refusal_of(more),
              AllOf(HasSubstr("moved/train.fa, which is gone"), HasSubstr("--train")));
  folder.write("other.fa", read("renamed.fa") + ">more\nACGTACGT\n");
  EXPECT_THAT(refusal_of(more + Words{"--train", "other.fa"}),
              HasSubstr("other.fa: data.train has changed"));
  output_of(more + Words{"--train", "renamed.fa"});
  EXPECT_EQ(tables("moved/run"), tables("whole"));
  EXPECT_THAT(read("moved/run/spec.toml"), HasSubstr("renamed.fa"));
}

TEST_F(Resuming, SaysWhatAFolderLacks) {
  EXPECT_THAT(refusal_of({"resume", "nowhere"}), HasSubstr("no such run folder"));
  EXPECT_THAT(refusal_of({"resume", "train.fa"}), HasSubstr("this is a file"));
  EXPECT_THAT(refusal_of({"resume", "."}), HasSubstr("has no spec.toml"));
}

TEST_F(Resuming, FinishesARunThatHadNoRoomToSave) {
  output_of(training({"--out", "whole"}));
  Launch cramped = launch(training({"--out", "run"}));
  // The shell counts in blocks of 512 bytes.
  const auto blocks = fs::file_size(folder / "whole/checkpoints/members.covey") / 512 - 2;
  cramped.words = Words{"/bin/sh", "-c", fmt::format(R"(ulimit -f {}; exec "$0" "$@")", blocks)} +
                  cramped.words;
  const Outcome outcome = Process(cramped).finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("members.covey: cannot write"), HasSubstr("resume run")));
  output_of({"resume", "run"});
  EXPECT_EQ(tables("run"), tables("whole"));
}

TEST_F(Resuming, DoesNotSeeWhatWasDoneToTheSpecFileMeanwhile) {
  output_of(longer({"--out", "whole"}));
  folder.write("sweep.toml", read("whole/spec.toml"));
  Process process(launch({"train", "sweep.toml", "--out", "run"}));
  wait_for_file(process, "run/spec.toml");
  folder.write("sweep.toml", "seed = 7\n[model]\nname = 'resnet'\n");
  process.send(SIGKILL);
  process.finish();
  output_of({"resume", "run"});
  EXPECT_EQ(tables("run"), tables("whole"));
}

TEST_F(Resuming, IsNeverNeededByTwentyRunsStartedAtOnceInOnePlace) {
  const auto with_seed = [](int number) {
    return training({"--threads", "1", "--set", fmt::format("seed={}", number % 2)});
  };
  std::deque<Process> processes;
  for (int number = 0; number < 20; ++number) processes.emplace_back(launch(with_seed(number)));
  for (Process& process : processes) EXPECT_EQ(process.finish().status, 0);

  std::multiset<std::string> results;
  for (const auto& run : fs::directory_iterator(folder / "runs"))
    results.insert(tables("runs/" + run.path().filename().string()));
  for (const int number : {0, 1}) {
    const std::string alone = fmt::format("alone-{}", number);
    output_of(with_seed(number) + Words{"--out", alone});
    EXPECT_EQ(results.count(tables(alone)), 10);
  }
}

}  // namespace
}  // namespace covey::testing
