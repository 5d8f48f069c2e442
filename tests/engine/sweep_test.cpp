// Specs, trials, ranking, refits and what a run reports.
#include <algorithm>
#include <cmath>
#include <set>

#include "engine/sweep/ranking.h"
#include "samples.h"

namespace covey::engine {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using testing::refusal;

ResolvedSpec resolve(std::string_view toml) {
  const Model model = models::deepbind();
  return {model, definition_of(model.task).keys(), preset_of(model),
          Spec::parse(toml).data().entries};
}

std::vector<double> draws(const ResolvedSpec& spec, const char* key, int count = 2000) {
  std::vector<double> values(count);
  for (int trial = 0; trial < count; ++trial) values[trial] = spec.draw(trial).at(key).real();
  return values;
}

TEST(Samplers, HaveTheirMediansAndStayWithinTheirBounds) {
  for (const auto& [sampler, median] : {std::pair{"uniform", 50.5},
                                        {"log_uniform", 10.0},
                                        {"sqrt_uniform", 1 + 99 * std::sqrt(0.5)}}) {
    std::vector<double> values = draws(
        resolve(std::string("optimizer.lr = { ") + sampler + " = [1, 100] }"), "optimizer.lr");
    std::ranges::sort(values);
    EXPECT_GE(values.front(), 1) << sampler;
    EXPECT_LE(values.back(), 100) << sampler;
    EXPECT_NEAR(values[values.size() / 2] / median, 1, 0.15) << sampler;
  }
}

TEST(Samplers, IntIncludesBothBounds) {
  const std::vector<double> values =
      draws(resolve("model.motifs = { int = [3, 5] }"), "model.motifs", 100);
  EXPECT_THAT(std::set(values.begin(), values.end()), ElementsAre(3, 4, 5));
}

TEST(Samplers, GridPointsAreDealtOutInTurnAndSetTheNumberOfTrials) {
  const ResolvedSpec spec =
      resolve("model.hidden = { grid = [0, 8] }\nmodel.motifs = { grid = [1, 2, 3] }");
  EXPECT_THAT(draws(spec, "model.motifs", 7), ElementsAre(1, 2, 3, 1, 2, 3, 1));
  EXPECT_THAT(draws(spec, "model.hidden", 7), ElementsAre(0, 0, 0, 8, 8, 8, 0));
  EXPECT_EQ(spec["sweep.trials"].integer(), 30);
  EXPECT_EQ(resolve("model.motifs = { grid = [1, 2, 3, 4] }\ntrain.batch = { grid = [1, 2, 3, 4] }")
                ["sweep.trials"]
                    .integer(),
            32);
}

TEST(Samplers, ADrawDependsOnTheSeedButNotOnOtherKeysOrTheNumberOfTrials) {
  const std::vector<double> usual = draws(resolve(""), "optimizer.lr", 30);
  EXPECT_EQ(draws(resolve("sweep.trials = 500\nmodel.dropout = 0"), "optimizer.lr", 30), usual);
  EXPECT_NE(draws(resolve("seed = 2"), "optimizer.lr", 30), usual);
}

TEST(Spec, ItsResolvedTextResolvesToItself) {
  const std::string text =
      resolve("optimizer.name = 'adam'\ntrain.epochs = 2\ndata.train = 'a b.fa'").text();
  EXPECT_EQ(resolve(text).text(), text);
  EXPECT_THAT(resolve(text).warnings(), IsEmpty());
  EXPECT_EQ(resolve(describe_preset(models::deepbind())).text(), resolve("").text());
}

TEST(Spec, PresetKeysThatItMakesIrrelevantAreDroppedAndItsOwnAreNamed) {
  const ResolvedSpec spec = resolve("optimizer.name = 'adam'\ntrain.epochs = 2");
  EXPECT_FALSE(spec.draw(0).contains("optimizer.momentum"));
  EXPECT_TRUE(spec["train.steps"].empty());
  EXPECT_THAT(resolve("optimizer.beta1 = 0.5").warnings(),
              ElementsAre(HasSubstr("optimizer.beta1 has no effect")));
}

TEST(Spec, RefusalsNameTheLineTheValueAndWhatIsExpected) {
  for (const auto& [toml, message] : std::map<std::string, std::string>{
           {"\noptimizer.learning_rate = 1",
            R"(spec:2: unknown key "optimizer.learning_rate"; did you mean "optimizer.lr"?)"},
           {"model.dropout = 1",
            "model.dropout is 1, but must be a number of at least 0 and below 1"},
           {"model.dropout = { uniform = [0, 2] }", "model.dropout can be drawn as 2"},
           {"model.motifs = 2.5", "must be an integer from 1 to 65536"},
           {"model.strands = 3", R"(from 1 to 2 or "auto")"},
           {"optimizer.name = 'adm'", R"(did you mean "adam"?)"},
           {"optimizer.lr = [0.1, 0.2]", "write { grid = [0.1, 0.2] }"},
           {"optimizer.lr = inf", "must be a number"},
           {"optimizer.name = { uniform = [0, 1] }", "can only be grid or choice"},
           {"train.steps = { grid = [1, 2] }", "train.steps cannot be a sampler"},
           {"train = { steps = 1, epochs = 1 }", "both set"},
           {"model.name = 'resnet'", R"(the model in use is "deepbind")"}}) {
    const std::string& text = toml;
    EXPECT_THAT(refusal([&] { resolve(text); }), HasSubstr(message));
  }
}

TEST(Ranking, TakesTheStepWithTheBestMeanAndPutsATrialWithADivergedMemberLast) {
  const std::vector<Trial> trials{{.number = 0}, {.number = 1}, {.number = 2}};
  std::deque<Member> members;
  const auto add = [&](Index trial, Index fold, const std::vector<double>& losses) {
    Member& member = members.emplace_back(MemberId{trial, fold, 0}, trials[trial]);
    member.result.state = losses.empty() ? State::diverged : State::complete;
    for (const double loss : losses)
      member.curve.push_back({10 * (std::ssize(member.curve) + 1), 0, {{"loss", loss}}});
  };
  add(0, 0, {0.01, 0.01});
  add(0, 1, {});
  add(1, 0, {0.1, 0.9});  // Each fold has a good step, but they are not the same one.
  add(1, 1, {0.9, 0.2});
  add(2, 0, {0.6, 0.3});
  add(2, 1, {0.6, 0.5});

  const std::vector<RankedTrial> ranking = rank_trials(members, "loss");
  EXPECT_EQ(ranking[0].result.id, "t002");
  EXPECT_EQ(ranking[0].result.best_step, 20);
  EXPECT_DOUBLE_EQ(ranking[0].result.mean, 0.4);
  EXPECT_DOUBLE_EQ(ranking[0].result.deviation, std::sqrt(0.02));
  EXPECT_EQ(ranking[1].result.best_step, 10);
  EXPECT_EQ(ranking[2].result.state, State::diverged);
}

TEST(Ensemble, BlendsMembersWhoseErrorsCancelAndLeavesOutABadOne) {
  const std::vector<float> targets{0, 0};
  const std::vector<std::vector<float>> outputs{{1, 1}, {50, 40}, {-2, -2}};
  EXPECT_THAT(choose_ensemble(outputs, targets, Objective::unscaled_regression()),
              ElementsAre(2.0 / 3, 0, 1.0 / 3));
}

TEST(Sweep, LearnsAMotifFromPositivesAloneAndRefitsTheWinnerToItsBestStep) {
  const Spec spec = short_calibration()
                        .set("optimizer.name", "adam")
                        .set("optimizer.lr", 0.05)
                        .set("model.dropout", 0)
                        .set("train.batch", 32)
                        .set("train.steps", 90)
                        .set("train.validate_every", 40)
                        .set("sweep.trials", 2)
                        .set("model.motif_init", 0.1);
  const auto run = train(models::deepbind(),
                         Splits{.train = Dataset::from_sequences(positives(200)),
                                .test = Dataset::from_sequences(positives(100, 9))},
                         spec);
  const RunSummary& summary = run.summary();
  EXPECT_GT(summary.best_test.value().metrics.at("auc"), 0.9);
  EXPECT_EQ(summary.best_test.value().rows, 200);

  const std::vector<MemberResult> refits(summary.members.end() - 2, summary.members.end());
  for (const MemberResult& refit : refits) {
    EXPECT_THAT(refit.id, ::testing::StartsWith(summary.trials.front().id + ".refit"));
    EXPECT_EQ(refit.step, summary.trials.front().best_step);
  }
  const MemberResult lowest = std::ranges::min(
      refits, {}, [](const MemberResult& refit) { return refit.train.at("loss"); });
  EXPECT_THAT(run.best().members(), ElementsAre(lowest.id));
  EXPECT_EQ(lowest.test, summary.best_test.value().metrics);
}

TEST(Sweep, ReportsRegressionInTheTargetsOwnUnits) {
  const Spec spec = Spec::parse("optimizer.lr = 0.02\ntrain.steps = 200");
  const auto unit = train(mlp(), linear_rows(200), spec);
  const auto scaled = train(mlp(), linear_rows(200, 1000, 50000), spec);
  EXPECT_NEAR(scaled.summary().trials.front().mean / unit.summary().trials.front().mean / 1e6, 1,
              0.5);
  EXPECT_NEAR(scaled.best().predict(Array{{1, 3}, {0.5F, 0, 0}}).front(), 50500, 150);
  EXPECT_GT(scaled.best().evaluate(linear_rows(50, 1000, 50000, 8)).metrics.at("pearson"), 0.99);
  EXPECT_FALSE(scaled.best().classifies());
  EXPECT_FALSE(scaled.ensemble());
}

TEST(Sweep, RanksByTheChosenMetricAndCountsEpochsByEachTrialsBatch) {
  const Spec spec = Spec::parse(
      "train = { epochs = 2, batch = { grid = [9, 40] } }\nsweep = { metric = 'pearson', seeds = 2 "
      "}");
  const RunSummary summary = train(mlp(), linear_rows(100), spec).summary();
  EXPECT_GT(summary.trials.front().mean, summary.trials.back().mean);
  EXPECT_EQ(summary.trials.front().members, 2);
  EXPECT_EQ(summary.members.front().step, 20);
  EXPECT_EQ(summary.members.back().step, 5);
}

TEST(Sweep, ARefitGetsAsManyEpochsOfAllTheRows) {
  const Spec spec =
      Spec::parse("train = { epochs = 3, batch = 10 }\nsweep = { folds = 2, refits = 1 }");
  const RunSummary summary = train(mlp(), linear_rows(100), spec).summary();
  EXPECT_EQ(summary.members.front().step, 15);
  EXPECT_EQ(summary.members.back().step, 30);
}

TEST(Sweep, SavesTheBestWeightsAlongTheWayWhenTheyAreDue) {
  for (const double seconds : {0.0, 1000.0}) {
    const testing::ScratchFolder folder;
    bool saved_early = false;
    const auto look = [&](const Progress& /*progress*/) {
      saved_early |= std::filesystem::exists(folder / "checkpoints/members.covey") &&
                     !std::filesystem::exists(folder / "best.covey");
      return true;
    };
    const Spec spec = Spec::parse("train = { steps = 4, validate_every = 2 }")
                          .set("train.checkpoint_seconds", seconds);
    train(mlp(), linear_rows(20), spec, {.context = {.on_progress = look}, .out = folder.path()});
    EXPECT_EQ(saved_early, seconds == 0);
  }
}

TEST(Sweep, WarnsOfLabelsAndSamplersThatCannotWork) {
  const testing::ScratchFolder folder;
  std::string warnings;
  Spec spec = short_calibration().assign("model.window={grid=[3, 4]}");
  spec.set("data.negatives", folder.write("negatives.fa", ">a\nACGTT\n").string());
  train(models::deepbind(), Dataset::from_sequences({"ACGTT", "GGA", "TTAC"}), spec,
        listening(warnings));
  EXPECT_THAT(warnings, HasSubstr("1 of the 1 negatives also occur"));
  EXPECT_THAT(warnings, HasSubstr("only one training row has the label 0"));
  EXPECT_THAT(warnings, HasSubstr("model.window varies"));
}

TEST(Sweep, WarnsOfAConstantOutputAndOfTestRowsInTheTrainingData) {
  std::string warnings;
  const std::vector<std::string> sequences{"AAACCCG", "ACGTTTA", "GGGATAT", "CATCATC"};
  const Splits splits{.train = Dataset::from_sequences(sequences),
                      .test = Dataset::from_sequences({"CGGGTTT", "ACGTTTA", "TTTTTAA"})};
  train(models::deepbind(), splits,
        short_calibration().set("optimizer.lr", 0).set("model.motif_init", 0), listening(warnings));
  EXPECT_THAT(warnings, HasSubstr("output is constant"));
  EXPECT_THAT(warnings, HasSubstr("2 of the 3 test rows also occur"));

  warnings.clear();
  train(mlp(), Splits{.train = linear_rows(50), .test = linear_rows(20, 1, 0, 8)},
        Spec::parse("train.steps = 5"), listening(warnings));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST(Sweep, FailsClearlyWhenEveryMemberDivergesAndSaysSoInItsFolder) {
  const testing::ScratchFolder folder;
  const Spec spec = Spec::parse("optimizer = { name = 'sgd', lr = 1e9 }\ntrain.steps = 20");
  const auto run = [&] { train(mlp(), linear_rows(50), spec, {.out = folder.path()}); };
  EXPECT_THAT(run, ::testing::ThrowsMessage<Error>(HasSubstr("every member diverged")));
  EXPECT_THAT(testing::read_file(folder / "run.json"), HasSubstr("failed"));
  EXPECT_THAT(testing::read_file(folder / "members.csv"), HasSubstr("t000.f0.s0,diverged"));
}

TEST(Sweep, ProgressRisesToOneAndCanStopTheRun) {
  std::vector<double> fractions;
  const Spec spec = Spec::parse("train = { steps = 30, validate_every = 10 }\nsweep.trials = 3");
  TrainOptions options{.context = {.threads = 1,
                                   .on_progress =
                                       [&](const Progress& progress) {
                                         fractions.push_back(progress.fraction);
                                         return true;
                                       }},
                       .pack = 2};
  train(mlp(), linear_rows(50), spec, options);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_LT(fractions.front(), 0.5);
  EXPECT_EQ(fractions.back(), 1);

  options.context.on_progress = [](const Progress& progress) { return progress.fraction < 0.5; };
  EXPECT_THROW(train(mlp(), linear_rows(50), spec, options), Interrupted);
}

TEST(Sweep, RefusesAModelThatCannotBeTrained) {
  const auto refused = [](const std::function<Tensor(Scope, Tensor)>& forward) {
    return refusal([&] { train({.name = "odd", .forward = forward}, linear_rows(20), {}); });
  };
  EXPECT_THAT(refused([](const Scope& scope, Tensor x) { return nn::dense(scope / "out", x, 2); }),
              HasSubstr("its output is [64, 2]"));
  EXPECT_THAT(refused([](const Scope& /*scope*/, Tensor x) {
                return mean_over_positions(reshape(x, {-1, 3, 1}));
              }),
              HasSubstr("nothing to train"));
  EXPECT_THAT(
      refused([](const Scope& scope, Tensor x) { return x * scope.setting("model.gain").real(); }),
      HasSubstr("not among its keys"));
  EXPECT_THAT(refused({}), Not(IsEmpty()));
}

}  // namespace
}  // namespace covey::engine
