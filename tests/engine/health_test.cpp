// Slowdowns and their causes, from made-up times and readings.
#include "engine/train/health.h"

#include <cmath>
#include <string>
#include <vector>

#include "engine/plan/cpu_device.h"
#include "kernels/random.h"
#include "tests/support/support.h"

namespace covey::engine {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr Lap kHealthyLap{
    .seconds = 1, .samples = 100, .running = 4, .allowed_cores = 4, .megahertz = 3000};

Lap lap_at(double rate, double seconds = 1) {
  Lap lap = kHealthyLap;
  lap.seconds = seconds;
  lap.samples = rate * seconds;
  return lap;
}

Lap crowded_lap(double rate, double seconds = 1) {
  Lap lap = lap_at(rate, seconds);
  lap.running = 2;
  lap.queued = 2;
  return lap;
}

/// Asks after every lap, as a run does, and keeps the first answer.
struct LapHistory {
  LapHistory& add(int count, const Lap& lap) {
    for (int i = 0; i < count && !found; ++i) {
      laps.push_back(lap);
      found = find_slowdown(laps);
    }
    return *this;
  }

  std::vector<Lap> laps;
  std::optional<Slowdown> found;
};

std::string cause_after(const Lap& usual, Lap slow) {
  slow.samples = 70;
  return LapHistory().add(10, usual).add(15, slow).found.value_or(Slowdown{.cause = "none"}).cause;
}

TEST(Slowdown, WithACauseIsFoundAfterFifteenSeconds) {
  LapHistory history;
  EXPECT_FALSE(history.add(5, kHealthyLap).add(14, crowded_lap(75)).found);
  ASSERT_TRUE(history.add(1, crowded_lap(75)).found);
  EXPECT_EQ(history.found->usual, 100);
  EXPECT_EQ(history.found->now, 75);
  EXPECT_EQ(history.found->seconds, 15);
  EXPECT_FALSE(LapHistory().add(20, kHealthyLap).add(40, crowded_lap(85)).found);
}

TEST(Slowdown, WithNoCauseMustBeDeepOrLong) {
  LapHistory deep;
  EXPECT_FALSE(deep.add(10, kHealthyLap).add(19, lap_at(50)).found);
  ASSERT_TRUE(deep.add(1, lap_at(50)).found);
  EXPECT_EQ(deep.found->cause, "");

  LapHistory mild;
  EXPECT_FALSE(mild.add(20, lap_at(100, 3)).add(39, lap_at(70, 3)).found);
  EXPECT_TRUE(mild.add(1, lap_at(70, 3)).found);
}

TEST(Slowdown, IsFoundWhenItCreepsInAndWhenStepsTakeLong) {
  LapHistory creeping;
  for (int i = 0; i < 100; ++i) creeping.add(1, lap_at(100 - i * 0.5, 5));
  EXPECT_TRUE(creeping.found);
  EXPECT_TRUE(LapHistory().add(3, lap_at(2, 30)).add(4, crowded_lap(1, 60)).found);
}

TEST(Slowdown, IsNotASuspensionNorABurstNorASlowStart) {
  LapHistory history;
  history.add(30, crowded_lap(40)).add(20, kHealthyLap);
  for (int i = 0; i < 3; ++i) history.add(1, crowded_lap(0.1, 3600)).add(2, kHealthyLap);
  history.add(20, kHealthyLap).add(1, crowded_lap(0.1, 3600)).add(4, crowded_lap(50));
  for (int i = 0; i < 3; ++i) history.add(10, kHealthyLap).add(10, crowded_lap(30));
  EXPECT_FALSE(history.found);
}

TEST(Slowdown, IsNotTheNoiseOfASharedMachine) {
  kernels::RandomStream random(3);
  LapHistory history;
  while (history.laps.size() < 200 && !history.found) {  // Spells of 70 to 100, and jitter on top.
    const double level = 70 + 30 * random.uniform();
    for (std::uint32_t i = random.below(15); i > 0; --i)
      history.add(1, lap_at(level * (0.8 + 0.4 * random.uniform()), 2));
  }
  EXPECT_FALSE(history.found);
}

TEST(Slowdown, NamesWhatChangedOnTheHost) {
  const auto cause = [](double Lap::* reading, double value, double running) {
    Lap slow = kHealthyLap;
    slow.running = running;
    slow.*reading = value;
    return cause_after(kHealthyLap, slow);
  };
  EXPECT_THAT(cause(&Lap::data_wait, 0.3, 2), HasSubstr("waiting for data 30%"));
  EXPECT_THAT(cause(&Lap::throttled, 0.5, 2), HasSubstr("cgroup is throttled"));
  EXPECT_THAT(cause(&Lap::allowed_cores, 3, 3), HasSubstr("cut from 4 to 3"));
  EXPECT_THAT(cause(&Lap::queued, 1, 3),
              AllOf(HasSubstr("other processes"), HasSubstr("3.0 cores")));
  EXPECT_THAT(cause(&Lap::stolen, 0.3, 4), HasSubstr("hypervisor gives 30%"));
  EXPECT_THAT(cause(&Lap::queued, 0, 2), HasSubstr("stopped or blocked"));
  EXPECT_THAT(cause(&Lap::megahertz, 2100, 4), HasSubstr("from 3000 to 2100 MHz"));
  EXPECT_EQ(cause(&Lap::megahertz, 0, 4), "none") << "a reading that failed is no cause";
}

TEST(Slowdown, NamesWhatChangedOnTheGpu) {
  const auto cause = [](const kernels::cuda::GpuVitals& vitals) {
    Lap usual = kHealthyLap;
    usual.gpu = {.megahertz = 1980, .memory_megahertz = 2600, .power_capped = true};
    Lap slow = usual;
    slow.gpu = vitals;
    slow.megahertz = 800;
    return cause_after(usual, slow);
  };
  EXPECT_EQ(
      cause({.megahertz = 1200, .celsius = 88, .hot = true}),
      "the GPU is throttled by heat, at 88 C, and the GPU's clock fell from 1980 to 1200 MHz");
  EXPECT_THAT(cause({.megahertz = 1400, .power_capped = true}), HasSubstr("at its power limit"));
  EXPECT_THAT(cause({.megahertz = 1980, .braked = true}), HasSubstr("power supply"));
  EXPECT_THAT(cause({.megahertz = 1980, .memory_megahertz = 1600, .clocks_set = true}),
              HasSubstr("memory clock fell from 2600 to 1600 MHz by a setting"));
  EXPECT_EQ(cause({.megahertz = 1950, .power_capped = true}), "none");
}

class Health : public ::testing::Test {
 protected:
  HealthWatch make_watch() {
    return HealthWatch(*device, [this] { return counters; });
  }

  /// Trains in slices of a quarter of a second, on that many of two cores.
  void train_for(HealthWatch& watch, int seconds, Index members, double cores, double rate) {
    for (int i = 0; i < 4 * seconds; ++i) {
      watch.expect(plan, members);
      counters.seconds += 0.25;
      counters.running += cores / 4;
      counters.queued += (2 - cores) / 4;
      if (const auto warning = watch.count(rate / 4, 0.25)) warnings.push_back(*warning);
    }
  }

  ThreadPool pool{1};
  std::unique_ptr<Device> device = make_cpu_device(pool);
  Plan plan;
  io::CoreCounters counters;
  std::vector<std::string> warnings;
};

TEST_F(Health, WarnsOnceForADevice) {
  for (int phase = 0; phase < 2; ++phase) {
    HealthWatch watch = make_watch();
    train_for(watch, 10, 8, 2, 4000);
    train_for(watch, 40, 8, 1, 2000);
  }
  EXPECT_THAT(warnings, ::testing::ElementsAre(AllOf(HasSubstr("from 4000 to 2000 samples"),
                                                     HasSubstr("gets 1.0 cores, down from 2.0"))));
}

/// It has a description and vitals, and can run nothing.
class HotCard final : public Device {
 public:
  std::string description() const override { return "a card"; }
  Index pack_bytes(const Plan& /*plan*/, Index /*members*/) const override { return 0; }
  Index free_bytes() const override { return 0; }
  Index width() const override { return 1; }
  std::vector<std::string> kernel_names(const Plan& /*plan*/) const override { return {}; }
  std::unique_ptr<Executor> load(const Plan& /*plan*/,
                                 const std::vector<Table>& /*tables*/) override {
    return nullptr;
  }
  std::vector<kernels::cases::KernelReport> check_kernels() override { return {}; }
  std::optional<kernels::cuda::GpuVitals> gpu_vitals() override {
    return kernels::cuda::GpuVitals{.hot = true};
  }
};

TEST_F(Health, TellsOfAHotCardThoughEveryPackIsShort) {
  device = std::make_unique<HotCard>();
  HealthWatch watch = make_watch();
  for (Index members = 20; members > 0; --members) train_for(watch, 3, members, 1, 1000);
  EXPECT_THAT(warnings, ::testing::ElementsAre(HasSubstr("throttled by heat for 30 s")));
}

TEST_F(Health, StartsAfreshWhenMembersRetire) {
  HealthWatch watch = make_watch();
  train_for(watch, 10, 8, 2, 4000);
  train_for(watch, 30, 1, 1, 2000);
  EXPECT_THAT(warnings, ::testing::IsEmpty());
  train_for(watch, 15, 1, 0.5, 1000);
  EXPECT_EQ(warnings.size(), 1);
}

}  // namespace
}  // namespace covey::engine
