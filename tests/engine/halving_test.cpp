// Successive halving.
#include <algorithm>

#include "stopped_runs.h"

namespace covey::engine {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

class Halved : public StoppedRun {
 protected:
  Halved() {
    spec = Spec::parse(R"(
      optimizer.lr = { log_uniform = [1e-5, 3e-2] }
      train = { batch = 7, steps = 90, validate_every = 10 }
      sweep = { trials = 9, folds = 2, halving = 3 }
    )");
  }

  /// How many members of the search ended at each step.
  std::map<Index, int> endings() const {
    std::map<Index, int> counts;
    for (const MemberResult& member : summary.members) ++counts[member.step];
    return counts;
  }

  const MemberResult& first_member_of(const TrialResult& trial) const {
    return *std::ranges::find(summary.members, trial.id + ".f0.s0", &MemberResult::id);
  }
};

TEST_F(Halved, KeepsTheBestThirdAtANinthAndAThirdOfTheLength) {
  ASSERT_TRUE(go());
  EXPECT_THAT(endings(), ElementsAre(Pair(10, 12), Pair(30, 4), Pair(90, 2)));
  EXPECT_EQ(summary.samples, 7 * (12 * 10 + 4 * 30 + 2 * 90));
  EXPECT_EQ(summary.trials[0].state, State::complete);
  EXPECT_EQ(std::ranges::count(summary.trials, State::pruned, &TrialResult::state), 8);

  // At a constant rate, a run of ten steps is the first stage.
  const covey::Run first_stage = train(model, data, spec.set("train.steps", 10));
  for (std::size_t rank = 0; rank < 9; ++rank)
    EXPECT_EQ(first_member_of(first_stage.summary().trials[rank]).step > 10, rank < 3) << rank;
}

TEST_F(Halved, ChangesNothingForTheTrialThatLastsAndKeepsTheOthersWeights) {
  ASSERT_TRUE(go());
  const MemberResult& winner = first_member_of(summary.trials.front());
  EXPECT_EQ(digests(train(model, data, spec, {.only = winner.id})).at(winner.id), winner.digest);
  const MemberResult& loser = first_member_of(summary.trials.back());
  EXPECT_EQ(Predictor::load(path, {model}, {.member = loser.id}).evaluate(data.test).metrics,
            loser.test);
}

TEST_F(Halved, DecidesTheSameOnAnyThreadsAndPacksAlsoWhereLengthsDiffer) {
  spec.assign("train.batch={choice=[3, 5, 9]}").set("train.epochs", 12);
  ASSERT_TRUE(go(0, {.context = {.threads = 2}, .pack = 3}));
  EXPECT_EQ(tables_in(path), tables_if_never_stopped());
  EXPECT_EQ(std::ranges::count(summary.trials, State::pruned, &TrialResult::state), 8);
}

TEST_F(Halved, IsNotStoppedOrMisledByMembersThatDiverge) {
  spec.set("optimizer.name", "sgd").assign("optimizer.lr={grid=[1e9, 1e-4, 1e-2, 1e8]}");
  spec.set("sweep.trials", 4).set("sweep.halving", 4);
  ASSERT_TRUE(go());
  std::vector<State> states;
  states.reserve(summary.trials.size());
  for (const TrialResult& trial : summary.trials) states.push_back(trial.state);
  EXPECT_THAT(states,
              ElementsAre(State::complete, State::pruned, State::diverged, State::diverged));
  EXPECT_EQ(summary.trials[0].id, "t002");
}

TEST_F(Halved, JudgesAddedTrialsAgainstAllAndLeavesTheEarlierOnesAsTheyWere) {
  ASSERT_TRUE(go());
  const RunSummary before = summary;
  spec.set("sweep.trials", 18);
  ASSERT_TRUE(go());
  double added = 0;
  for (std::size_t i = 0; i < summary.members.size(); ++i) {
    if (i >= before.members.size()) {
      added += static_cast<double>(7 * summary.members[i].step);
    } else {
      EXPECT_EQ(summary.members[i].digest, before.members[i].digest);
    }
  }
  EXPECT_EQ(summary.samples, before.samples + added);
  EXPECT_LT(added, 7 * 18 * 90 / 2);

  // It makes no difference how far the run had come when they were added.
  const std::string expected = tables_in(path);
  train(model, data, Spec::load(path / "spec.toml"), {.out = folder / "repeated"});
  EXPECT_EQ(tables_in(folder / "repeated"), expected);
  path = folder / "raised early";
  spec.set("sweep.trials", 9);
  ASSERT_FALSE(go(3));
  spec.set("sweep.trials", 18);
  while (!go(25)) spec = {};
  EXPECT_EQ(tables_in(path), expected);
}

TEST_F(Halved, RefusesTrialsThatWereAddedByEditingTheSpec) {
  ASSERT_TRUE(go());
  std::string text = testing::read_file(path / "spec.toml");
  folder.write("run/spec.toml", text.replace(text.find("trials = 9"), 10, "trials = 18"));
  spec = {};
  EXPECT_THAT(testing::refusal([&] { go(); }), HasSubstr("raise it with --set sweep.trials=N"));
}

TEST_F(Halved, WarnsThatItNeedsValidations) {
  spec.set("train.validate_every", 0);
  ASSERT_TRUE(go());
  EXPECT_THAT(warnings, HasSubstr("set train.validate_every"));
  EXPECT_THAT(endings(), ElementsAre(Pair(90, 18)));
}

}  // namespace
}  // namespace covey::engine
