// The CUDA convolutions and dense layers in the emulator: both precisions, every tile, and the
// promises that the seeded cases alone do not hold them to.
#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <numeric>
#include <set>

#include "kernels/cases/check.h"
#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"
#include "kernels/cuda/product.cuh"
#include "kernels/cuda/runner.h"
#include "kernels/reference/reference.h"
#include "tests/simt/control.h"

namespace covey::kernels::cuda {
namespace {

using cases::Case;
using cases::Factors;
using cases::make_case;
using cases::Values;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr std::array kPrecisions{Precision::fp32, Precision::tf32};

Target h100(Precision precision) { return {simt::h100(), precision}; }

void expect_passes(const Case& test, const Target& target) {
  const Kernel kernel = choose(test.call, target);
  const Factors factors = kernel.rounds_to_tf32 ? Factors::tf32 : Factors::fp32;
  EXPECT_EQ(check_case(test, device_runner(target), factors), "") << kernel.name;
}

std::vector<Case> conv_cases(const ConvShape& shape, cases::Variant variant) {
  return {make_case(Conv{shape}, variant), make_case(ConvDataGradient{shape}, variant),
          make_case(ConvWeightGradient{shape}, variant)};
}

/// One member's operands after the call.
Values run(const Case& test, const Values& values, const Target& target) {
  const cases::PackMemory memory(test, {&values, 1}, cases::Placement::aligned);
  device_runner(target)(memory.launch());
  return memory.values(0);
}

/// The last that is present.
std::size_t result_of(const Values& values) {
  std::size_t last = values.size() - 1;
  while (values[last].empty()) --last;
  return last;
}

std::vector<double> last_operand(const Values& values) {
  return cases::numbers(values[result_of(values)], cases::Encoding::float32);
}

std::vector<Case> seeded_cases() {
  std::vector<Case> list;
  cases::add_conv_cases(list);
  cases::add_dense_cases(list);
  return list;
}

// So a card that passes selftest has run all of the code.
TEST(CudaProducts, TheSeededCasesReachEveryTileOfEveryProduct) {
  std::set<std::string> kernels;
  for (const Case& test : seeded_cases()) {
    for (const Precision precision : kPrecisions) {
      const std::string label = choose(test.call, h100(precision)).name;
      if (label.starts_with("conv")) kernels.insert(label);
    }
  }
  // Three products, each with three tiles in two precisions and a kernel for one output.
  EXPECT_THAT(kernels, ::testing::SizeIs(3 * (3 * 2 + 1)));
}

TEST(CudaProducts, TheSeededCasesPassWithTf32) {
  const Target target = h100(Precision::tf32);
  for (const simt::Order order : simt::orders_to_test()) {
    const simt::Machine machine({.order = order});
    for (const Case& test : seeded_cases()) {
      if (choose(test.call, target).rounds_to_tf32) expect_passes(test, target);
    }
  }
}

TEST(CudaProducts, SeveralWideTilesMakeOneExactResult) {
  const simt::Machine machine({.order = simt::Order::reverse});
  const ConvShape shape{
      .rows = 2, .positions = 33, .inputs = 100, .outputs = 100, .lines = 3, .kernel_lines = 2};
  for (const Case& test : conv_cases(shape, {.ragged = true, .whole = true})) {
    const Values values = draw(test, 0);
    const std::vector<double> expected = cases::Evidence(test, values).expected(result_of(values));
    for (const Precision precision : kPrecisions) {
      EXPECT_THAT(choose(test.call, h100(precision)).name, HasSubstr("128x64"));
      EXPECT_EQ(last_operand(run(test, values, h100(precision))), expected) << name(test.call);
    }
  }
}

TEST(CudaProducts, ACardWithoutTf32KeepsFp32WhenItIsAskedFor) {
  const simt::Machine machine({.devices = {simt::t4()}});
  const Target target{simt::t4(), Precision::tf32};
  const ConvShape shape{.rows = 1, .positions = 67, .inputs = 36, .outputs = 36, .kernel = 2};
  for (const Case& test : conv_cases(shape, {})) {
    EXPECT_EQ(choose(test.call, target).name, std::string(name(test.call)) + " (fp32, 128x64)");
    EXPECT_EQ(check_case(test, device_runner(target)), "");
  }
}

TEST(CudaProducts, Tf32IsUsedWhenAskedForAndFailsTheBoundOfFp32) {
  const simt::Machine machine;
  const Case test = make_case(Dense{{5, 7, 9}});
  const cases::Runner runner = device_runner(h100(Precision::tf32));
  EXPECT_THAT(check_case(test, runner), HasSubstr("within"));
  EXPECT_EQ(check_case(test, runner, Factors::tf32), "");
}

TEST(CudaProducts, Tf32RoundsAFactorToTheNearestAndKeepsNanAndInfinity) {
  const simt::Machine machine;
  const std::array<float, 7> x{1 + 0x3p-13F,
                               1 + 0x1p-11F,
                               -1 - 0x5p-13F,
                               2 - 0x1p-23F,
                               0,
                               -INFINITY,
                               std::bit_cast<float>(0x7FFFFFFF)};
  const std::array<float, 2> weight{1, 1};
  const Case test = make_case(Dense{{std::ssize(x), 1, 2}}, {.bias = false});
  Values values = draw(test, 0);
  std::memcpy(values[0].data(), x.data(), sizeof(x));
  std::memcpy(values[1].data(), weight.data(), sizeof(weight));
  const std::vector<double> y = last_operand(run(test, values, h100(Precision::tf32)));
  EXPECT_THAT(
      (std::array{y[0], y[2], y[4], y[6], y[8], y[10], y[12]}),
      ::testing::ElementsAre(1, 1 + 0x1p-10, -1 - 0x1p-10, 2, 0, -INFINITY, ::testing::IsNan()));
}

/// The float reference, on factors that are cut to so many bits after the point.
cases::Runner cutting_to(int bits) {
  return [bits](const Call& call, Index members) {
    for (Index member = 0; member < members; ++member) {
      auto dense = std::get<Dense>(at_member(call, member));
      const auto cut = [&](const float* data, Index count) {
        std::vector<float> factors(data, data + count);
        for (float& factor : factors) {
          factor = std::bit_cast<float>(std::bit_cast<std::uint32_t>(factor) & ~0U << (23 - bits));
        }
        return factors;
      };
      std::vector<float> x = cut(dense.x.data(), dense.shape.rows * dense.shape.inputs);
      std::vector<float> weight =
          cut(dense.weight.data(), dense.shape.inputs * dense.shape.outputs);
      dense.x.address = x.data();
      dense.weight.address = weight.data();
      reference::run<float>(dense);
    }
  };
}

TEST(CudaProducts, TheBoundOfTf32AllowsTenBitsButNotNine) {
  const Case test = make_case(Dense{{33, 1, 33}}, {.bias = false});
  EXPECT_EQ(check_case(test, cutting_to(10), Factors::tf32), "");
  EXPECT_THAT(check_case(test, cutting_to(9), Factors::tf32), HasSubstr("within"));
}

// The last row of many and the same row alone get tiles of different shapes.
TEST(CudaProducts, ARowsResultDependsOnNeitherItsPlaceNorTheNumberOfRows) {
  const simt::Machine machine;
  for (const Precision precision : kPrecisions) {
    for (const Index outputs : {1, 40}) {
      const Case many = make_case(Dense{{99, 37, outputs}});
      const Case one = make_case(Dense{{1, 37, outputs}});
      const Values all = draw(many, 0);
      Values last = draw(one, 0);
      std::copy_n(all[0].end() - std::ssize(last[0]), last[0].size(), last[0].begin());
      last[1] = all[1];
      last[2] = all[2];
      const std::vector<double> together = last_operand(run(many, all, h100(precision)));
      EXPECT_EQ(last_operand(run(one, last, h100(precision))),
                std::vector(together.end() - outputs, together.end()));
    }
  }
}

TEST(CudaProducts, TheDataGradientIsZeroPastTheExtentEvenWhereDyIsNan) {
  const simt::Machine machine;
  for (const Index outputs : {1, 5}) {
    const ConvShape shape{.rows = 1, .positions = 7, .inputs = 1, .outputs = outputs, .kernel = 3};
    const Case test = make_case(ConvDataGradient{shape}, {.ragged = true});
    Values values = draw(test, 0);
    values[0] = cases::poison(std::ssize(values[0]), 0);
    const std::int32_t length = 4;
    std::memcpy(values[1].data(), &length, sizeof(length));
    const auto nan = ::testing::IsNan();
    EXPECT_THAT(last_operand(run(test, values, h100(Precision::fp32))),
                ::testing::ElementsAre(nan, nan, nan, nan, 0, 0, 0));
  }
}

TEST(CudaProducts, ALongWeightGradientIsCutIntoPartsAndTakesOneMoreLaunchForAnyPack) {
  for (const Index outputs : {2, 8}) {
    const ConvShape shape{.rows = 3,
                          .positions = 19,
                          .inputs = 8,
                          .outputs = outputs,
                          .groups = 2,
                          .kernel = 2,
                          .lines = 20};
    const Case test = make_case(ConvWeightGradient{shape}, {.ragged = true, .whole = true});
    for (const Precision precision : kPrecisions) {
      const simt::Machine machine;
      EXPECT_GT(choose(test.call, h100(precision)).workspace_bytes_per_member, 0);
      for (const std::size_t members : {1, 4}) {
        const std::vector<Values> values(members, draw(test, 0));
        const cases::PackMemory memory(test, values, cases::Placement::aligned);
        const Index before = simt::counters().kernel_launches;
        device_runner(h100(precision))(memory.launch());
        EXPECT_EQ(simt::counters().kernel_launches - before, 2);
      }
    }
  }
}

TEST(CudaProducts, ATensorTooLargeForItsIndicesIsRefusedByName) {
  const auto choosing = [] { choose(Dense{{1 << 20, 1 << 11, 8}}, h100(Precision::fp32)); };
  EXPECT_THAT(choosing, ThrowsMessage<Error>(HasSubstr("dense: one member has a tensor")));
}

/// Whether a warp's access, of `width` floats a lane at these offsets, takes no more turns than its
/// size demands. The lanes are served in groups of 128 bytes, and those at one address share a
/// read.
bool is_free_of_conflicts(const std::array<unsigned, kWarp>& offsets, unsigned width) {
  for (unsigned first = 0; first < kWarp; first += kWarp / width) {
    std::set<unsigned> addresses;
    std::set<unsigned> banks;
    for (unsigned lane = first; lane < first + kWarp / width; ++lane) {
      addresses.insert(offsets[lane]);
      banks.insert(offsets[lane] % 32);
    }
    if (banks.size() < addresses.size()) return false;
  }
  return true;
}

/// Each float of the step holds its own offset, so what a lane reads tells where it read.
template <class Layout, unsigned Count>
void expect_reads_free_of_conflicts(unsigned (*lane_of)(unsigned), bool tf32, unsigned width) {
  alignas(16) std::array<float, 128 * products::kStep> step{};
  std::iota(step.begin(), step.end(), 0.0F);
  for (unsigned quarter = 0; quarter < 4; ++quarter) {
    std::array<std::array<unsigned, kWarp>, 4 * Count> offsets{};
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      float values[Count][4];
      Layout::read(step.data(), 0, lane_of(lane), tf32 ? lane % 4 : quarter, values);
      for (unsigned i = 0; i < 4 * Count; ++i) offsets[i][lane] = values[i / 4][i % 4];
    }
    for (const auto& access : offsets) {
      EXPECT_TRUE(is_free_of_conflicts(access, width)) << ::testing::PrintToString(access);
    }
  }
}

template <class Tile>
void expect_free_of_conflicts(Tile /*tile*/) {
  const auto g = +[](unsigned lane) { return lane / 4; };
  const auto t = +[](unsigned lane) { return lane % 4; };
  const auto right = Tile::kTf32 ? g : t;
  constexpr unsigned kLeft = Tile::kWarpRows / 8;
  constexpr unsigned kRight = Tile::kWarpColumns / Tile::kRightLanes;
  expect_reads_free_of_conflicts<typename Tile::LeftAlong, kLeft>(g, Tile::kTf32, 4);
  expect_reads_free_of_conflicts<typename Tile::LeftAcross, kLeft>(g, Tile::kTf32, 4);
  expect_reads_free_of_conflicts<typename Tile::RightAlong, kRight>(right, Tile::kTf32, 4);
  expect_reads_free_of_conflicts<typename Tile::RightAcross, kRight>(right, Tile::kTf32,
                                                                     Tile::kRightRun);

  // Lanes copy neighbouring pieces, so it is enough that no float leaves its 128 bytes.
  for (unsigned i = 0; i < Tile::kColumns * products::kStep; ++i) {
    EXPECT_EQ(Tile::RightAlong::at(i / products::kStep, i % products::kStep) / 32, i / 32);
    EXPECT_EQ(Tile::RightAcross::at(i / Tile::kColumns, i % Tile::kColumns) / 32, i / 32);
  }
}

TEST(CudaProducts, TilesInSharedMemoryAreFreeOfBankConflicts) {
  for (const Precision precision : kPrecisions) {
    for (const Index columns : {16, 32, 64}) {
      products::with_tile(128, columns, h100(precision), [](auto tile) {
        expect_free_of_conflicts(tile);
        return Kernel{};
      });
    }
  }
}

}  // namespace
}  // namespace covey::kernels::cuda
