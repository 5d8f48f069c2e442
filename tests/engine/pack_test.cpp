// Driving a pack step by step.
#include <cmath>
#include <optional>

#include "samples.h"

namespace covey::engine {
namespace {

using ::testing::HasSubstr;
using testing::refusal;

const Context kOneThread{.threads = 1};

TEST(Pack, EndsWithTheWeightsOfTrainHoweverItIsSteppedOrLookedAt) {
  const Model model = models::deepbind();
  const Splits data{Dataset::from_sequences(positives(30))};
  const Spec spec = short_calibration().set("train.validate_every", 0).set("sweep.refits", 0);
  const testing::ScratchFolder folder;
  const covey::Run run = train(model, data, spec, {.out = folder / "run"});

  Pack pack(model, data, spec, kOneThread);
  ASSERT_EQ(pack.members().size(), run.summary().members.size());
  for (int steps = 1; pack.step(steps); steps += 2) pack.gradients("t001.f1.s0");
  for (const MemberResult& member : run.summary().members) {
    EXPECT_EQ(pack.steps_done(member.id), 24);
    EXPECT_EQ(pack.weights(member.id),
              Predictor::load(folder / "run", {model}, {.member = member.id}).weights(member.id));
    EXPECT_EQ(pack.validate(member.id), member.valid);
  }
  const std::string best = run.best().members().front();
  EXPECT_EQ(pack.predictor(best).predict(data.train), run.best().predict(data.train));
  EXPECT_EQ(pack.settings(best), run.summary().trials.front().settings);
}

TEST(Pack, GivesTheLossAndTheGradientsThatAHandCalculationDoes) {
  const Model line{.name = "line", .forward = [](const Scope& scope, Tensor x) {
                     return nn::dense(scope / "fit", x, 1);
                   }};
  // The targets have mean 0 and deviation 2.
  const Dataset rows = Dataset::from_arrays({{2, 1}, {1, 3}}, {-2, 2});
  for (const char* optimizer : {"sgd", "adam", "adamw"}) {
    Spec spec = Spec::parse(R"(
      optimizer = { lr = 0.1, weight_decay = 0.5, l1 = 0.5, clip = 0.01 }
      train.batch = 2
    )");
    Pack pack(line, {rows, rows}, spec.set("optimizer.name", optimizer), kOneThread);
    const std::string member = "t000.f0.s0";
    EXPECT_TRUE(std::isnan(pack.loss(member)));
    pack.step(3);
    const double weight = pack.weights(member).at("fit.weight").values[0];
    const double bias = pack.weights(member).at("fit.bias").values[0];
    const double first = weight + bias + 1;
    const double second = 3 * weight + bias - 1;
    EXPECT_NEAR(pack.gradients(member).at("fit.weight").values[0], first + 3 * second, 1e-5);
    EXPECT_NEAR(pack.gradients(member).at("fit.bias").values[0], first + second, 1e-5);
    pack.step();
    EXPECT_NEAR(pack.loss(member), 2 * (first * first + second * second), 1e-5);
  }
}

TEST(Pack, StopsEachMemberAtItsOwnLength) {
  Pack pack(mlp(), {linear_rows(40)},
            Spec::parse("train = { epochs = 1, batch = { grid = [4, 12] } }"), kOneThread);
  EXPECT_TRUE(pack.step(5));
  EXPECT_EQ(pack.steps_done("t000.f0.s0"), 5);
  EXPECT_EQ(pack.steps_done("t001.f0.s0"), 3);
  EXPECT_TRUE(pack.step(100));
  EXPECT_EQ(pack.steps_done("t000.f0.s0"), 9);
  EXPECT_FALSE(pack.step());
}

TEST(Pack, GoesOnAfterAnInterruptionAsIfThereHadBeenNone) {
  const Spec spec = Spec::parse("train.steps = 6\nsweep.seeds = 3");
  bool goes_on = false;
  Pack stopped(mlp(), {linear_rows(40)}, spec,
               {.threads = 1, .on_progress = [&](const Progress&) { return goes_on; }});
  EXPECT_THROW(stopped.step(4), Interrupted);
  EXPECT_NE(stopped.steps_done("t000.f0.s0"), stopped.steps_done("t000.f0.s2"));
  goes_on = true;
  stopped.step(6);
  Pack whole(mlp(), {linear_rows(40)}, spec, kOneThread);
  whole.step(6);
  for (const std::string& member : whole.members())
    EXPECT_EQ(stopped.weights(member), whole.weights(member));
}

TEST(Pack, RefusesToBeReadWhileItSteps) {
  std::optional<Pack> pack;
  const auto peek = [&](const Progress& /*progress*/) {
    return !pack->weights("t000.f0.s0").empty();
  };
  pack.emplace(mlp(), Splits{linear_rows(20)}, Spec(), Context{.threads = 1, .on_progress = peek});
  EXPECT_THAT(refusal([&] { pack->step(); }), HasSubstr("from its own callback"));
  EXPECT_FALSE(pack->weights("t000.f0.s0").empty());
}

TEST(Pack, RefusesAnUnknownMemberAndNoSteps) {
  Pack pack(mlp(), {linear_rows(40)}, {}, kOneThread);
  EXPECT_THAT(refusal([&] { pack.weights("t9"); }), HasSubstr("its first is t000.f0.s0"));
  EXPECT_THAT(refusal([&] { pack.step(0); }), HasSubstr("1 or more"));
}

}  // namespace
}  // namespace covey::engine
