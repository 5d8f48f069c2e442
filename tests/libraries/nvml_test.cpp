// The GPU's monitor, against a stand-in for NVML that has two cards.
#include "kernels/cuda/libraries/nvml.h"

#include <array>
#include <string_view>

#include "fakes.h"
#include "helpers.h"
#include "kernels/cuda/libraries/shared_object.h"

namespace covey::kernels::cuda::libraries {

struct NvmlDevice {
  std::string_view pci_bus_id;
  std::array<unsigned, 4> clocks;  ///< Graphics, multiprocessors, memory and video.
  unsigned long long reasons = 0;
};

namespace {

constexpr int kNvmlFailure = 999;

struct FakeNvml : Current<FakeNvml> {
  std::array<NvmlDevice, 2> cards{
      {{"0000:01:00.0", {1, 1980, 2619, 4}}, {"0000:3B:00.0", {1, 1110, 1593, 4}}}};
  bool has_driver = true;
  bool lost = false;
  int starts = 0;

  static int status() { return fake->lost || fake->starts == 0 ? kNvmlFailure : 0; }

  NvmlApi api{.init = [] { return fake->has_driver ? (++fake->starts, 0) : kNvmlFailure; },
              .shutdown = [] { return (--fake->starts, 0); },
              .by_pci_bus_id =
                  [](const char* id, NvmlDevice** found) {
                    for (NvmlDevice& card : fake->cards) {
                      *found = &card;
                      if (card.pci_bus_id == id) return status();
                    }
                    return kNvmlFailure;
                  },
              .clock =
                  [](NvmlDevice* card, int which, unsigned* megahertz) {
                    *megahertz = card->clocks.at(which);
                    return status();
                  },
              .temperature =
                  [](NvmlDevice* /*card*/, int sensor, unsigned* celsius) {
                    *celsius = sensor == 0 ? 87 : 0;
                    return status();
                  },
              .clock_reasons =
                  [](NvmlDevice* card, unsigned long long* bits) {
                    *bits = card->reasons;
                    return status();
                  }};
};

TEST(Nvml, ReadsTheCardAtThePciAddressAndShutsDownAfterwards) {
  FakeNvml nvml;
  {
    const Monitor monitor = make_monitor(nvml.api, "0000:3B:00.0");
    const GpuVitals vitals = monitor();
    EXPECT_EQ(vitals.megahertz, 1110);
    EXPECT_EQ(vitals.memory_megahertz, 1593);
    EXPECT_EQ(vitals.celsius, 87);
  }
  EXPECT_EQ(nvml.starts, 0);
}

TEST(Nvml, TellsHeatFromPowerAndFromASetting) {
  FakeNvml nvml;
  const Monitor monitor = make_monitor(nvml.api, "0000:01:00.0");
  const auto named = [&](unsigned long long reasons) {
    nvml.cards[0].reasons = reasons;
    const GpuVitals vitals = monitor();
    return std::string(vitals.hot ? "hot " : "") + (vitals.power_capped ? "capped " : "") +
           (vitals.braked ? "braked " : "") + (vitals.clocks_set ? "set " : "");
  };
  EXPECT_EQ(named(0x1), "") << "idle";
  EXPECT_EQ(named(0x2), "set ");
  EXPECT_EQ(named(0x8), "braked ");
  EXPECT_EQ(named(0x24), "hot capped ");
  EXPECT_EQ(named(0x48), "hot ");
  EXPECT_EQ(named(0x88), "braked ");
}

TEST(Nvml, WhatCannotBeReadIsLeftOut) {
  FakeNvml nvml;
  EXPECT_FALSE(make_monitor(nvml.api, "0000:99:00.0"));
  EXPECT_EQ(nvml.starts, 0);

  nvml.api.temperature = nullptr;
  nvml.cards[0].reasons = 0x20;
  const Monitor monitor = make_monitor(nvml.api, "0000:01:00.0");
  EXPECT_EQ(monitor().celsius, 0);
  EXPECT_TRUE(monitor().hot);
  nvml.lost = true;
  EXPECT_EQ(monitor().megahertz, 0);
  EXPECT_FALSE(monitor().hot);

  nvml.has_driver = false;
  EXPECT_FALSE(make_monitor(nvml.api, "0000:01:00.0"));
}

TEST(Nvml, ALibraryThatIsNotNvmlIsRefused) {
  const testing::ScratchFolder scratch;
  const Variable first_there("COVEY_CUDA_LIBRARIES", scratch.path().c_str());
  std::filesystem::create_symlink(SharedObject("libm.so.6").folder() / "libm.so.6",
                                  scratch / "libnvidia-ml.so.1");
  EXPECT_THROW(load_nvml(), Refusal);
}

}  // namespace
}  // namespace covey::kernels::cuda::libraries
