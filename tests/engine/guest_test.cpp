// The library as a guest in a program: what it leaves alone, and how it shares the process.
#include <cfenv>
#include <csignal>
#include <cstdlib>
#include <future>
#include <limits>
#include <stdexcept>

#include "samples.h"

namespace covey::engine {
namespace {

/// What a program would notice of the floating-point mode and of its signals.
struct HostState {
  int rounding = 0;
  bool keeps_denormals = false;
  std::vector<void (*)(int)> handlers{};
  std::vector<int> blocked{};

  bool operator==(const HostState&) const = default;
};

HostState host_state() {
  const volatile float least = std::numeric_limits<float>::min();
  const volatile float denormal = least / 2;
  HostState state{.rounding = std::fegetround(), .keeps_denormals = denormal * 2 == least};
  // fegetround need not read the register that vector arithmetic obeys.
  const volatile float one = 1;
  if (one + least > one) state.rounding = -state.rounding;
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    state.handlers.push_back(action.sa_handler);
    state.blocked.push_back(sigismember(&mask, signal));
  }
  return state;
}

/// Success, and each way to fail. `look` is called in every callback, and after each ending.
void use_the_library(const std::function<void()>& look) {
  const testing::ScratchFolder folder;
  const Dataset data = Dataset::from_sequences(positives(30));
  const auto context = [&](const std::function<bool()>& goes_on) {
    return Context{.threads = 2,
                   .on_message = [&](const Message&) { look(); },
                   .on_progress =
                       [&, goes_on](const Progress&) {
                         look();
                         return goes_on();
                       }};
  };
  const Context going = context([] { return true; });
  const auto calibrate = [&](const Context& own, const char* name) {
    return train(models::deepbind(), data, short_calibration(),
                 {.context = own, .out = folder / name});
  };
  calibrate(going, "whole").best().predict(data, going);
  Pack(mlp(), {linear_rows(20)}, {}, going).step(2);
  look();
  EXPECT_THROW(calibrate(context([] { return false; }), "stopped"), Interrupted);
  look();
  EXPECT_THROW(calibrate(context([]() -> bool { throw std::domain_error("mine"); }), "thrown"),
               std::domain_error);
  look();
  const Spec diverging = Spec::parse("optimizer = { name = 'sgd', lr = 1e30 }\ntrain.steps = 5");
  EXPECT_THROW(train(mlp(), linear_rows(20), diverging, {.context = going}), Error);
  // Left to themselves, the codecs print, and exit or abort.
  EXPECT_THROW(read_image(folder.write("a.png", "\x89PNG\r\n\x1a\nnonsense")), InputError);
  EXPECT_THROW(read_image(folder.write("a.jpg", "\xff\xd8\xff\xe0nonsense")), InputError);
  EXPECT_THROW(read_image(folder.write("a.tif", std::string("II*\0nonsense", 12))), InputError);
  look();
}

TEST(Guest, LeavesTheFloatingPointModeAndTheSignalsAsTheyWereAlsoInCallbacks) {
  std::fesetround(FE_UPWARD);
  const HostState before = host_state();
  int looks = 0;
  int changes = 0;
  use_the_library([&] {
    ++looks;
    if (host_state() != before) ++changes;
  });
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(before.keeps_denormals);
  EXPECT_GT(looks, 10);
  EXPECT_EQ(changes, 0);
}

bool guest_is_working = false;

TEST(Guest, NeitherPrintsNorExits) {
  // An exit with status 0 would otherwise pass for success.
  std::atexit([] {
    if (guest_is_working) std::abort();
  });
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  guest_is_working = true;
  use_the_library([] {});
  guest_is_working = false;
  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(),
            "");
}

TEST(Guest, TwoSweepsAtOnceGiveTheDigestsThatTheyGiveAlone) {
  const testing::ScratchFolder folder;
  const Dataset data = Dataset::from_sequences(positives(40));
  const auto sweep = [&](int seed) {
    return digests(train(models::deepbind(), data, short_calibration().set("seed", seed),
                         {.context = {.threads = 2}, .runs = folder.path()}));
  };
  auto first = std::async(std::launch::async, sweep, 1);
  const auto second = sweep(2);
  const auto first_digests = first.get();
  EXPECT_EQ(first_digests, sweep(1));
  EXPECT_EQ(second, sweep(2));
  EXPECT_NE(first_digests, second);
}

TEST(Guest, SeveralThreadsPredictWithOneModel) {
  const Dataset data = Dataset::from_sequences(positives(40));
  const Predictor model = *train(models::deepbind(), data, short_calibration()).ensemble();
  const auto predict = [&] { return model.predict(data, {.threads = 2}); };
  std::vector<std::future<std::vector<float>>> answers(4);
  for (auto& answer : answers) answer = std::async(std::launch::async, predict);
  const std::vector<float> own = predict();
  for (auto& answer : answers) EXPECT_EQ(answer.get(), own);
}

}  // namespace
}  // namespace covey::engine
