// A model's own loss, and several targets for each row.
#include <algorithm>
#include <cmath>

#include "samples.h"

namespace covey::engine {
namespace {

using ::testing::HasSubstr;
using testing::refusal;

/// One number for all rows, by the pinball loss, whose minimum is a quantile of the targets.
Model quantile_model() {
  return {.name = "quantile",
          .keys = {{.name = "model.quantile", .fallback = 0.9}},
          .forward = [](const Scope& scope, Tensor x) { return x * 0 + scope.parameter("q", {}); },
          .loss =
              [](const Scope& scope, Tensor output, Tensor target) {
                const double quantile = scope.setting("model.quantile").real();
                return maximum((target - output) * quantile, (output - target) * (1 - quantile));
              }};
}

std::vector<float> uniform_targets(int rows) {
  std::vector<float> targets = noise_values(rows);
  for (float& target : targets) target *= 10;
  return targets;
}

Dataset uniform_rows(int rows) {
  return Dataset::from_arrays({{rows, 1}, noise_values(rows)}, uniform_targets(rows));
}

double pinball(double output, int rows) {
  double sum = 0;
  for (const double target : uniform_targets(rows))
    sum += std::max(0.9 * (target - output), 0.1 * (output - target));
  return sum / rows;
}

TEST(OwnLoss, IsWhatIsMinimisedAndWhatEveryReportedLossIs) {
  const Spec spec = Spec::parse(R"(
    optimizer = { lr = 0.5, schedule = "cosine" }
    train.steps = 150
    sweep.refits = 2
  )");
  // Sizes with whole batches and a rest, with a rest alone, and with none.
  const covey::Run run =
      train(quantile_model(), {uniform_rows(300), uniform_rows(7), uniform_rows(128)}, spec);
  const Array any_row{{1, 1}, {0}};
  const double best = run.best().predict(any_row).front();
  EXPECT_NEAR(best, 9, 0.4);  // The squared loss would give 5.
  EXPECT_NEAR(run.summary().best_test->metrics.at("loss"), pinball(best, 128), 1e-6);
  EXPECT_NEAR(run.best().evaluate(uniform_rows(300)).metrics.at("loss"), pinball(best, 300), 1e-6);
  EXPECT_NEAR(run.summary().ensemble_test->metrics.at("loss"),
              pinball(run.ensemble()->predict(any_row).front(), 128), 1e-6);
  EXPECT_NEAR(run.summary().trials.front().mean, pinball(best, 7), 0.03);
}

TEST(OwnLoss, ThatRestatesAClassifiersGivesTheSameWeights) {
  Model model{.name = "three", .forward = [](const Scope& scope, Tensor x) {
                return nn::dense(scope / "out", flatten(x), scope.outputs());
              }};
  const Dataset data = noise_images({30, 2}, 3);
  const Spec spec = Spec::parse("train.steps = 5\ndata.objective = 'classify'");
  const covey::Run usual = train(model, data, spec);
  model.loss = [](const Scope&, Tensor logits, Tensor label) {
    return softmax_loss(logits, label);
  };
  const covey::Run own = train(model, data, spec);
  EXPECT_EQ(digests(own), digests(usual));
  EXPECT_NEAR(own.summary().trials.front().mean, usual.summary().trials.front().mean, 1e-6);
}

TEST(OwnLoss, MayReadAKeyThatVariesOnlyInTraining) {
  const Spec spec = Spec::parse("model.quantile = { grid = [0.1, 0.9] }\ntrain.steps = 2");
  Model model = quantile_model();
  EXPECT_THAT(refusal([&] { train(model, uniform_rows(20), spec); }),
              HasSubstr("varies between trials (model.quantile)"));
  model.loss = [](const Scope& scope, Tensor output, Tensor target) {
    const double offset = scope.training() ? scope.setting("model.quantile").real() : 0;
    return squared_loss(output, target + offset);
  };
  EXPECT_EQ(train(model, uniform_rows(20), spec).summary().trials.size(), 2);
}

TEST(OwnLoss, IsRefusedWithAParameterAWrongShapeOrADenoiser) {
  Model model = quantile_model();
  const auto refused = [&] { return refusal([&] { train(model, uniform_rows(20), {}); }); };
  model.loss = [](const Scope& scope, Tensor output, Tensor) {
    return output * scope.parameter("scale", {});
  };
  EXPECT_THAT(refused(), HasSubstr("its loss uses a parameter"));
  model.loss = [](const Scope&, Tensor output, Tensor) { return reshape(output, {7}); };
  EXPECT_THAT(refused(), HasSubstr("reshape: [64] cannot become [7]"));
  model.task = Task::denoising;
  EXPECT_THAT(refusal([&] { train(model, noise_images({4, 8, 8, 1}), {}); }),
              HasSubstr("a denoiser cannot have a loss of its own"));
}

TEST(SeveralTargets, AreLearnedSavedAndPredictedSideBySide) {
  const Model model{.name = "lines", .forward = [](const Scope& scope, Tensor x) {
                      return nn::dense(scope / "out", x, scope.outputs());
                    }};
  const Array inputs{{50, 1}, noise_values(50)};
  std::vector<float> targets;
  for (const float x : inputs.values) targets.insert(targets.end(), {10 * x, 5 - 4 * x});
  const Dataset data = Dataset::from_arrays(inputs, targets, 2);
  const testing::ScratchFolder folder;
  const covey::Run run = train(model, data, Spec::parse("optimizer.lr = 0.1\ntrain.steps = 300"),
                               {.out = folder / "run"});
  EXPECT_NEAR(run.summary().members.front().valid.at("pearson"), 1, 1e-4);

  const Predictor loaded = Predictor::load(folder / "run", {model});
  EXPECT_THAT(loaded.predict(inputs), ::testing::Pointwise(::testing::FloatNear(0.01F), targets));
  EXPECT_THAT(refusal([&] { loaded.evaluate(uniform_rows(5)); }),
              HasSubstr("takes 2 targets for each row, but was given 1"));
  EXPECT_THAT(refusal([&] { train(mlp(), data, {}); }), HasSubstr("a number for each target"));
  EXPECT_THAT(refusal([&] { Dataset::from_arrays(inputs, targets, 3); }),
              HasSubstr("100 targets for 50 rows of 3"));
}

}  // namespace
}  // namespace covey::engine
