// Faults that users have met in similar tools, and that no test of a single part would show.
#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "samples.h"

namespace covey::engine {
namespace {

Model normed_mlp() {
  return {.name = "normed",
          .keys = {{.name = "model.dropout", .fallback = 0.0},
                   {.name = "model.norm_momentum", .fallback = 0.1}},
          .forward = [](const Scope& scope, Tensor x) {
            x = nn::batch_norm(scope / "norm", nn::dense(scope / "first", x, 5),
                               {.momentum = scope.setting("model.norm_momentum").real()});
            x = nn::dropout(scope / "drop", relu(x), scope.setting("model.dropout").real());
            return nn::dense(scope / "out", x, 1);
          }};
}

TEST(Pitfalls, ARetiredMemberCostsNoFurtherStep) {
  const Spec spec = Spec::parse(R"(
    optimizer = { name = "sgd", lr = { grid = [1e30, 0.01] } }
    train = { batch = 4, steps = 50, validate_every = 5 }
  )");
  const RunSummary run = train(mlp(), linear_rows(30), spec).summary();
  ASSERT_EQ(run.members.front().state, State::diverged);
  EXPECT_EQ(run.samples, (5 + 50) * 4);
}

TEST(Pitfalls, EveryScalarAndStatisticIsAMembersOwnWithinOnePack) {
  const Dataset data = linear_rows(30);
  const std::vector<std::pair<std::string, std::string>> scalars{
      {"optimizer.lr", "0.01, 0.02"},       {"optimizer.momentum", "0.5, 0.9"},
      {"optimizer.weight_decay", "0, 0.1"}, {"optimizer.l1", "0, 0.1"},
      {"optimizer.clip", "0.01, 0.02"},     {"optimizer.warmup", "0, 3"},
      {"model.dropout", "0.1, 0.5"},        {"model.norm_momentum", "0.1, 0.5"}};
  // The second member's digest, and a loss that depends on its running statistics.
  const auto second_member = [&](const std::string& key, const std::string& grid,
                                 const std::string& only) {
    const Spec spec = Spec::parse("optimizer.name = 'sgd'\ntrain = { batch = 4, steps = 4 }")
                          .assign(fmt::format("{}={{grid=[{}]}}", key, grid));
    const MemberResult member =
        train(normed_mlp(), data, spec, {.context = {.threads = 1}, .only = only})
            .summary()
            .members.back();
    return std::pair(member.digest, member.valid.at("loss"));
  };
  for (const auto& [key, values] : scalars) {
    const std::string first = values.substr(0, values.find(','));
    const auto packed = second_member(key, values, "");
    EXPECT_EQ(packed, second_member(key, values, "t001.f0.s0")) << key;
    EXPECT_NE(packed, second_member(key, fmt::format("{0}, {0}", first), "")) << key;
  }
}

TEST(Pitfalls, BatchesAreAlwaysFullSoBatchNormNeverMeetsOneRow) {
  // 9 rows leave one over at a batch of 4 or 8, and do not fill one of 16.
  for (const int batch : {4, 8, 16}) {
    const Splits data{.train = linear_rows(9), .valid = linear_rows(1, 1, 0, 3)};
    const RunSummary run =
        train(normed_mlp(), data, Spec().set("train.batch", batch).set("train.steps", 7)).summary();
    EXPECT_EQ(run.members.front().state, State::complete);
    EXPECT_EQ(run.samples, 7 * batch);
  }
}

TEST(Pitfalls, EvaluationCountsEveryRowOnce) {
  const Predictor model =
      train(normed_mlp(), linear_rows(30), Spec::parse("train = { batch = 4, steps = 3 }")).best();
  for (const int rows : {1, 5, 4097}) {
    const Array inputs{{rows, 3}, noise_values(3 * rows)};
    // Only the last row has an error, of 1000.
    std::vector<float> targets = model.predict(inputs);
    ASSERT_EQ(targets.size(), rows);
    targets.back() += 1000;
    const Evaluation result = model.evaluate(Dataset::from_arrays(inputs, targets));
    EXPECT_EQ(result.rows, rows);
    EXPECT_NEAR(result.metrics.at("loss") * rows, 1e6, 1);
  }
}

TEST(Pitfalls, ABadLabelInAnySplitIsFoundBeforeTheFirstStep) {
  const testing::ScratchFolder folder;
  std::string rows = "seq,label\n";
  int label = 0;
  for (const std::string& sequence : positives(20))
    rows += fmt::format("{},{}\n", sequence, label ^= 1);
  const std::string good = folder.write("good.csv", rows).string();
  const std::string bad = folder.write("bad.csv", rows + "ACGT,2\n").string();
  for (const char* split : {"data.train", "data.valid", "data.test"}) {
    const Spec spec = short_calibration()
                          .set("data.objective", "classify")
                          .set("data.train", good)
                          .set(split, bad);
    const auto on_progress = [](const Progress& progress) {
      ADD_FAILURE() << "work began: " << progress.phase;
      return false;
    };
    EXPECT_THAT(testing::refusal([&] {
                  train(models::deepbind(), spec,
                        {.context = {.on_progress = on_progress}, .out = folder / "run"});
                }),
                ::testing::HasSubstr("bad.csv: row 21 has the target 2"));
    EXPECT_FALSE(std::filesystem::exists(folder / "run"));
  }
}

TEST(Pitfalls, SequencesOfAnyLengthFromOneBaseAreLearned) {
  const Spec spec = Spec::parse(R"(
    model = { motifs = 4, motif_length = 8, hidden = 0, dropout = 0, motif_init = 0.1 }
    optimizer = { name = "adam", lr = 0.05 }
    train = { batch = 4, steps = 30, validate_every = 0 }
    sweep = { trials = 1, refits = 0 }
  )");
  // The last base alone tells the classes apart.
  for (const std::size_t length : {1, 7, 2100}) {
    const std::vector<std::string> sequences{std::string(length - 1, 'A') + 'C',
                                             std::string(length, 'A')};
    const Dataset data = Dataset::from_sequences(sequences, {1, 0});
    const std::vector<float> scores =
        train(models::deepbind(), Splits{.train = data, .valid = data}, spec).best().predict(data);
    EXPECT_GT(scores[0], scores[1] + 1) << length;
  }
}

}  // namespace
}  // namespace covey::engine
