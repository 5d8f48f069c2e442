// A pack that a program steps, with a loss of its own, in the emulator.
#include <thread>

#include "executor_rig.h"

namespace covey::engine::rig {
namespace {

TEST(CudaPack, HasTheCpusGradientsAndLossOnBothPathsAndTheWeightsOfTrain) {
  using ::testing::FloatNear;
  using ::testing::Pointwise;
  const simt::Machine machine;
  const Model model{
      .name = "lines",
      .forward = [](Scope scope, Tensor x) { return nn::dense(scope / "out", x, scope.outputs()); },
      .loss = [](Scope, Tensor output, Tensor y) { return maximum(output - y, y - output); }};
  const Splits data{Dataset::from_arrays({{4, 1}, {1, 2, 3, 5}}, {9, -8, 7, -6, -5, 4, 3, 2}, 2)};
  const std::string member = "t000.f0.s0";
  for (const bool single_launch : {true, false}) {
    const Spec spec =
        Spec::parse("train = { batch = 3, steps = 2 }").set("engine.fusion", single_launch);
    covey::Pack on_gpu(model, data, spec, {.device = "cuda"});
    covey::Pack on_cpu(model, data, spec, {.device = "cpu"});
    while (on_gpu.step() && on_cpu.step()) {
      EXPECT_NEAR(on_gpu.loss(member), on_cpu.loss(member), 1e-5);
      EXPECT_THAT(on_gpu.gradients(member).at("out.weight").values,
                  Pointwise(FloatNear(1e-6F), on_cpu.gradients(member).at("out.weight").values));
    }
    EXPECT_EQ(on_gpu.weights(member),
              train(model, data, spec, {.context = {.device = "cuda"}}).best().weights(member));
  }
}

TEST(CudaPack, WorksOnItsOwnCardBesideAnotherAndOnAnyThread) {
  const simt::Machine machine({.devices = {simt::h100(), simt::h100()}});
  const Model model{.name = "line", .forward = [](Scope scope, Tensor x) {
                      return nn::dense(scope / "out", x, 1);
                    }};
  const Splits data{Dataset::from_arrays({{4, 1}, {1, 2, 3, 5}}, {9, -8, 7, -6})};
  const Spec spec = Spec::parse("train = { batch = 3, steps = 2 }");
  covey::Pack first(model, data, spec, {.device = "cuda:0"});
  covey::Pack second(model, data, spec, {.device = "cuda:1"});
  first.step(2);
  std::jthread([&] { second.step(2); }).join();
  EXPECT_EQ(first.weights("t000.f0.s0"), second.weights("t000.f0.s0"));
}

}  // namespace
}  // namespace covey::engine::rig
