// Runs on several emulated GPUs, and which GPU a rank takes.
#include <thread>

#include "executor_rig.h"

namespace covey::engine::rig {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class TwoCards : public ::testing::TestWithParam<Path> {};
INSTANTIATE_TEST_SUITE_P(Paths, TwoCards, ::testing::Values(Path::single_launch, Path::general),
                         name_of);

TEST_P(TwoCards, GiveWhatOneGivesAndCallBackOnTheCallersThread) {
  const simt::Machine machine({.devices = {simt::h100(), simt::h100()}});
  const testing::ScratchFolder folder;
  const Spec spec = tiny_spec({"sweep.trials=1", "sweep.refits=2"});
  const CudaOptions options = options_for(GetParam());
  Listener heard;
  Context both = heard.on("cuda:0,1");
  both.on_progress = [caller = std::this_thread::get_id()](const Progress& /*progress*/) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    return true;
  };
  const auto one = sweep(spec, {.context = heard.on("cuda:1"), .out = folder / "one"}, options);
  const auto two = sweep(spec, {.context = both, .out = folder / "two"}, options);
  EXPECT_EQ(heard.warnings, "");
  EXPECT_EQ(digests(two), digests(one));
  EXPECT_EQ(testing::read_file(folder / "two/metrics.csv"),
            testing::read_file(folder / "one/metrics.csv"));
  EXPECT_EQ(two.best().predict(sequences(5, 2), {.device = "cpu"}),
            one.best().predict(sequences(5, 2), {.device = "cpu"}));
  EXPECT_THAT(testing::read_file(folder / "two/run.json"),
              ContainsRegex("trained_by\": .\n +0,\n +1,\n +0,\n +1\n"));
  EXPECT_EQ(simt::counters().live_allocations, 0);
}

TEST(Cards, OfDifferentModelsDrawAWarningAndEachMemberIsAsOnItsOwnCard) {
  const simt::Machine machine({.devices = {simt::h100(), simt::a100()}});
  const Spec spec = tiny_spec({"sweep.trials=1"});
  Listener heard;
  const auto mixed = sweep(spec, {.context = heard.on("cuda:0,1")});
  EXPECT_THAT(heard.warnings,
              AllOf(HasSubstr("Emulated H100 for cuda:0, but Emulated A100 for cuda:1"),
                    HasSubstr("alone on the device that trains it")));
  const auto alone = sweep(spec, {.context = heard.on("cuda:1"), .only = "t000.f1.s0"});
  EXPECT_EQ(digests(mixed).back(), digests(alone).front());
}

TEST(Cards, OneThatCannotServeIsNamedBeforeAnythingIsWritten) {
  const simt::Machine machine({.devices = {simt::a100(), simt::t4()}});
  const testing::ScratchFolder folder;
  const TrainOptions options{.context = {.device = "cuda:0,1"}, .out = folder / "run"};
  EXPECT_THAT(testing::refusal([&] { sweep(tiny_spec({"engine.precision=tf32"}), options); }),
              AllOf(::testing::StartsWith("cuda:1: "), HasSubstr("sm_80 or later")));
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));
}

TEST(Cards, EachRankOfAHostTakesItsOwnAndSharingIsWarnedOf) {
  const simt::Machine machine({.devices = {simt::h100(), simt::h100(), simt::h100()}});
  Listener heard;
  const auto card_of = [&](const char* device, int index, int count) {
    const Runtime runtime(heard.on(device), {}, Seat{.index = index, .count = count});
    EXPECT_EQ(runtime.cards().size(), 1);
    return runtime.device().description().substr(0, 6);
  };
  EXPECT_EQ(card_of("auto", 0, 2), "cuda:0");
  EXPECT_EQ(card_of("auto", 1, 2), "cuda:1");
  EXPECT_EQ(card_of("cuda", 2, 3), "cuda:2");
  EXPECT_EQ(card_of("cuda:2,0", 0, 2), "cuda:2");
  EXPECT_EQ(card_of("cuda:2,0", 1, 2), "cuda:0");
  EXPECT_EQ(card_of("cuda", 3, 4), "cuda:0");
  EXPECT_EQ(heard.warnings, "");
  card_of("cuda", 0, 4);
  EXPECT_THAT(heard.warnings,
              AllOf(HasSubstr("4 ranks on one host have 3 GPUs"), Not(HasSubstr("listed"))));
  card_of("cuda:0,1", 0, 1);
  EXPECT_THAT(heard.warnings, HasSubstr("only 1 of the 2 listed is used"));
}

}  // namespace
}  // namespace covey::engine::rig
