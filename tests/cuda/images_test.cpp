// The CUDA kernels of the image models, at sizes where many blocks share a sum, and at the sizes of
// the real models, which are captured but not run.
#include <gmock/gmock.h>

#include "kernels/cases/families.h"
#include "kernels/cuda/runner.h"
#include "tests/simt/control.h"

namespace covey::kernels::cuda {
namespace {

using cases::Case;
using cases::make_case;
using ::testing::HasSubstr;

/// The launches for a pack, once the case has passed.
Index launches_to_pass(const Case& test, simt::Order order) {
  const simt::Machine machine({.order = order});
  const cases::Runner runner = device_runner(Target{simt::h100()});
  Index launches = 0;
  const auto counting = [&](const cases::Launch& launch) {
    const Index before = simt::counters().kernel_launches;
    runner(launch);
    const Index now = simt::counters().kernel_launches - before;
    EXPECT_TRUE(launches == 0 || launches == now) << "they depend on the members";
    launches = now;
  };
  EXPECT_EQ(cases::check_case(test, cases::Runner(counting)), "");
  return launches;
}

class CudaBands : public ::testing::TestWithParam<simt::Order> {
 protected:
  static Index launches(const Case& test) { return launches_to_pass(test, GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(Emulated, CudaBands, ::testing::ValuesIn(simt::orders_to_test()),
                         [](const auto& order) { return simt::name(order.param); });

TEST_P(CudaBands, ATallSumTakesOneMoreLaunch) {
  EXPECT_EQ(launches(make_case(Moments{531, 17}, {.distant = true})), 2);
  EXPECT_EQ(launches(make_case(SumRows{8201, 1}, {.whole = true})), 2);
  EXPECT_EQ(launches(make_case(SoftmaxLoss{{9, 15, 17}})), 2);
}

TEST_P(CudaBands, TheGradientOfBatchNormTakesOneLaunchOrThree) {
  for (const Index pool : {1, 2}) {
    const auto of_rows = [&](Index rows) {
      return make_case(BatchNormGradient{{rows, 1, 7 * pool - 1, 17, 1e-5F, true, 1, pool}},
                       {.residual = pool == 1});
    };
    EXPECT_EQ(launches(of_rows(3)), 1);
    EXPECT_EQ(launches(of_rows(87)), 3);
  }
}

TEST_P(CudaBands, AConvolutionFindsItsMomentsInEveryTile) {
  float anywhere = 0;
  for (const auto& [outputs, tile] :
       {std::pair{1, "one output"}, {5, "128x16"}, {18, "64x32"}, {52, "128x64"}}) {
    const Conv conv{.shape = {.rows = 3, .positions = 71, .inputs = 2, .outputs = outputs},
                    .relu = true,
                    .moments = true,
                    .residual = {&anywhere},
                    .slope = {&anywhere}};
    EXPECT_THAT(choose(conv, {simt::h100()}).name, HasSubstr(tile));
    EXPECT_EQ(launches(make_case(conv)), 2) << tile;
  }
}

/// The emulator holds a launch to the hardware's limits when it is captured.
void expect_to_launch(const Call& call, Index members) {
  const Kernel kernel = choose(call, {simt::h100()});
  EXPECT_LT(kernel.workspace_bytes(1), 64 << 20) << kernel.name;
  const Stream stream = make_stream();
  EXPECT_NO_THROW(capture(stream, [&] { kernel.enqueue(call, {members, nullptr, stream}); }))
      << kernel.name;
}

TEST(CudaImages, TheLargestLayersOfResNet152AtABatchOf256AreWithinTheLimitsOfAGrid) {
  constexpr Index kBatch = 256;
  const simt::Machine machine;
  const auto square = [](Index side, Index inputs, Index outputs, Index kernel, Index stride) {
    return ConvShape{kBatch,     side, inputs, outputs, 1,      kernel, stride, 1,
                     kernel / 2, 0,    {},     side,    kernel, stride, 1,      kernel / 2};
  };
  const WindowShape pool{kBatch, 112, 112, 64, 3, 3, 2, 2, 1, 1};
  const SoftmaxShape classes{kBatch, 1, 1000};
  std::vector<Call> calls{GatherImages{kBatch, 3, {224, 224}}, MaxPool{pool}, MaxPoolGradient{pool},
                          SoftmaxLoss{classes}, SoftmaxLossGradient{classes}};
  for (const ConvShape& shape :
       {square(224, 3, 64, 7, 2), square(56, 64, 256, 1, 1), square(56, 256, 512, 1, 2),
        square(56, 128, 128, 3, 2), square(7, 512, 512, 3, 1), square(7, 512, 2048, 1, 1)}) {
    const NormShape norm{kBatch, shape.out_lines(), shape.out_positions(), shape.outputs};
    calls.insert(calls.end(), {Conv{.shape = shape, .moments = true}, ConvDataGradient{shape},
                               ConvWeightGradient{shape}, Moments{shape.windows(), shape.outputs},
                               BatchNorm{norm}, BatchNormGradient{norm}});
  }
  for (const Call& call : calls) expect_to_launch(call, 64);
}

TEST(CudaImages, EachWidthOfTheStripVggGetsATileThatItFills) {
  for (const auto& [channels, tile] :
       {std::pair{16, "x16"}, {32, "x32"}, {64, "x64"}, {128, "x64"}, {512, "x64"}}) {
    const ConvShape shape{128, 2, 32 * channels, 32 * channels, 32, 3, 1, 1, 1};
    for (const Call& call :
         {Call(Conv{shape}), Call(ConvDataGradient{shape}), Call(ConvWeightGradient{shape})}) {
      EXPECT_THAT(choose(call, {simt::h100()}).name, HasSubstr(tile)) << channels;
    }
  }
}

}  // namespace
}  // namespace covey::kernels::cuda
