// Ops, their gradients, fusion and the memory planner.
#include <cmath>
#include <limits>

#include "engine/plan/fusion.h"
#include "rig.h"

namespace covey::engine {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pointwise;
using testing::refusal;

struct Recipe {
  const char* name;
  Tensor (*record)(Rig&);
};

std::ostream& operator<<(std::ostream& out, const Recipe& recipe) { return out << recipe.name; }

Tensor scan(Rig& rig, Tensor x, Index padding = 4, float fill = 0.25F) {
  return max_over_positions(relu(nn::conv1d(
      rig.scope("scan"), x, {.channels = 3, .kernel = 5, .padding = padding, .fill = fill})));
}

// clang-format off
const std::array kEveryOp = std::to_array<Recipe>({
  {"add", [](Rig& rig) { return rig.input({3, 5}) + rig.input({3, 5}); }},
  {"subtract", [](Rig& rig) { return rig.input({3, 5}) - rig.input({3, 5}); }},
  {"multiply", [](Rig& rig) { return rig.input({3, 5}) * rig.input({3, 5}); }},
  {"divide", [](Rig& rig) { return rig.input({3, 5}) / (rig.input({3, 5}) + 3); }},
  {"negate", [](Rig& rig) { return -rig.input({7}); }},
  {"maximum", [](Rig& rig) { return maximum(rig.input({3, 5}), rig.input({3, 5})); }},
  {"numbers", [](Rig& rig) { return 2 / (3 - 0.5 * rig.input({4})) + (1 + rig.input({4}) / 4 - 1); }},
  {"broadcast", [](Rig& rig) { return rig.input({5}) * rig.input({2, 3, 5}) + rig.input({}); }},
  {"mean_of_all", [](Rig& rig) { return mean_of_all(rig.input({3, 5})); }},
  {"relu", [](Rig& rig) { return relu(rig.input({4, 5})); }},
  {"sigmoid", [](Rig& rig) { return sigmoid(rig.input({4, 5}) * 4); }},
  {"dropout", [](Rig& rig) { return nn::dropout(rig.scope("drop"), rig.input({4, 5}), 0.4); }},
  {"reshape", [](Rig& rig) { return reshape(rig.input({2, 6}), {-1, 4}); }},
  {"join", [](Rig& rig) { return join({rig.input({3, 2}), rig.input({3, 1}), rig.input({3, 4})}); }},
  {"reused_value", [](Rig& rig) { const Tensor x = rig.input({6}); return x * x + sigmoid(x); }},
  {"dense", [](Rig& rig) { return nn::dense(rig.scope("a"), rig.input({3, 2, 5}), 4); }},
  {"dense_in_groups", [](Rig& rig) {
    return nn::dense(rig.scope("a"), rig.input({3, 6}), {.units = 9, .groups = 3, .bias = false}); }},
  {"dense_with_relu", [](Rig& rig) { return fuse(relu(nn::dense(rig.scope("a"), rig.input({3, 5}), 4))); }},
  {"conv1d", [](Rig& rig) {
    return nn::conv1d(rig.scope("a"), rig.input({2, 7, 3}), {.channels = 2, .kernel = 3}); }},
  {"conv1d_with_everything", [](Rig& rig) {
    return nn::conv1d(rig.scope("a"), rig.ragged({3, 9, 4}, {9, 1, 5}),
        {.channels = 6, .kernel = 3, .stride = 2, .padding = 3, .fill = 0.5F, .dilation = 2, .groups = 2}); }},
  {"max_over_positions", [](Rig& rig) { return max_over_positions(rig.ragged({3, 6, 2}, {6, 0, 2})); }},
  {"mean_over_positions", [](Rig& rig) { return mean_over_positions(rig.ragged({3, 6, 2}, {6, 0, 2})); }},
  {"reverse_complement", [](Rig& rig) { return reverse_complement(rig.ragged({2, 5, 4}, {5, 2})); }},
  {"logistic_loss", [](Rig& rig) { return logistic_loss(rig.input({9}) * 5, rig.input({9})); }},
  {"squared_loss", [](Rig& rig) { return squared_loss(rig.input({9}), rig.input({9})); }},
  {"leaky_relu", [](Rig& rig) { return leaky_relu(rig.input({4, 5}), 0.1); }},
  {"transpose", [](Rig& rig) { return transpose(rig.input({2, 3, 4, 2}), 1); }},
  {"flatten", [](Rig& rig) { return flatten(rig.input({2, 3, 2, 4})); }},
  {"noise", [](Rig& rig) { return nn::noise(rig.scope("a"), rig.input({4, 5}), 0.3); }},
  {"conv2d", [](Rig& rig) { return nn::conv2d(rig.scope("a"), rig.input({2, 3, 4, 2}), {.channels = 3}); }},
  {"conv2d_with_everything", [](Rig& rig) {
    return nn::conv2d(rig.scope("a"), rig.input({2, 5, 6, 4}), {.channels = 6, .kernel = {2, 3},
        .stride = {1, 2}, .padding = Size2{2, 1}, .dilation = {2, 1}, .groups = 2}); }},
  {"batch_norm_of_a_table", [](Rig& rig) { return nn::batch_norm(rig.scope("a"), rig.input({6, 3})); }},
  {"batch_norm_of_images", [](Rig& rig) { return nn::batch_norm(rig.scope("a"), rig.input({2, 3, 2, 3})); }},
  {"max_pool", [](Rig& rig) {
    return max_pool(rig.input({2, 5, 4, 2}), {.kernel = 3, .stride = 2, .padding = 1}); }},
  {"max_pool_of_sequences", [](Rig& rig) { return max_pool(rig.input({2, 7, 3})); }},
  {"mean_pool", [](Rig& rig) {
    return mean_pool(rig.input({2, 5, 4, 2}), {.kernel = {3, 2}, .stride = 1, .padding = 1}); }},
  {"global_pools", [](Rig& rig) {
    const Tensor x = rig.input({2, 3, 2, 3});
    return mean_over_positions(x) * max_over_positions(x); }},
  {"softmax_loss", [](Rig& rig) { return softmax_loss(rig.input({3, 4}) * 3, rig.numbers({2, 0, 3})); }},
  {"softmax_loss_of_votes", [](Rig& rig) { return softmax_loss(rig.input({2, 3, 4}), rig.numbers({1, 3})); }},
  {"motif_scan", [](Rig& rig) { return fuse(scan(rig, rig.sequences({12, 1, 7}))); }},
  {"motif_scan_of_both_strands", [](Rig& rig) {
    const Tensor x = rig.sequences({12, 2, 7});
    return fuse(scan(rig, x, 1, 0) * scan(rig, reverse_complement(x), 1, 0)); }},
});
// clang-format on

class Gradient : public ::testing::TestWithParam<Recipe> {};

// A central difference with this step errs by about step^2 from the curve, and 1e-16 / step from
// rounding. The bound leaves a factor of a hundred.
TEST_P(Gradient, MatchesFiniteDifferences) {
  constexpr double kStep = 1e-5;
  Rig rig;
  const Tensor y = GetParam().record(rig);
  const Tensor loss = squared_loss(y, rig.input(y.shape()));
  rig.finish(loss, loss);
  const std::vector<double> weights = rig.weights();
  const std::vector<double> gradients = rig.run_reference(weights).gradients;

  for (const Parameter& parameter : rig.graph().parameters()) {
    double size = 0;
    for (Index i = parameter.offset; i < parameter.offset + element_count(parameter.shape); ++i) {
      const auto loss_at = [&](double shift) {
        std::vector<double> shifted = weights;
        shifted[i] += shift;
        return rig.run_reference(shifted).output.front();
      };
      EXPECT_NEAR(gradients[i], (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep), 1e-8)
          << parameter.name << " " << i;
      size += std::abs(gradients[i]);
    }
    EXPECT_GT(size, 1e-4) << parameter.name << " has no gradient to check";
  }
}

INSTANTIATE_TEST_SUITE_P(EveryOp, Gradient, ::testing::ValuesIn(kEveryOp),
                         ::testing::PrintToStringParamName());

struct ScanCase {
  Index kernel;
  Index padding;
  float fill;
  bool reverse;
};

class FusedScan : public ::testing::TestWithParam<ScanCase> {
 protected:
  static constexpr Index kMotifs = 19;
  static constexpr Index kRows = 6;

  static void record(Rig& rig, bool fused) {
    const auto [kernel, padding, fill, reverse] = GetParam();
    Tensor x = rig.sequences({70, 1, 2, 41, 24, 69});
    if (reverse) x = reverse_complement(x);
    const Tensor weight = rig.input({kernel, 4, kMotifs});
    Tensor y = max_over_positions(
        relu(conv1d(x, weight, rig.input({kMotifs}), {.padding = padding, .fill = fill})));
    if (fused) y = fuse(y);
    rig.finish(y, squared_loss(y, rig.input(y.shape())));
  }
};

TEST_P(FusedScan, EqualsTheUnfusedGraph) {
  Rig fused;
  Rig plain;
  record(fused, true);
  record(plain, false);
  ASSERT_THAT(fused.kernel_names(), Contains("motif_scan_gradient"));
  ASSERT_THAT(fused.kernel_names(),
              Each(Not(::testing::AnyOf("conv", "one_hot", "reverse_complement"))));
  ASSERT_THAT(plain.kernel_names(), Contains("conv"));

  // A score sums at most 4 * kernel + 1 terms, whose magnitudes add up to at most kernel + 1. Each
  // side may round once for each term. A weight's gradient sums, over the rows, dy = 2 (y - target)
  // / count, which inherits the score's error, times a channel of at most 1.
  constexpr double kRounding = std::numeric_limits<float>::epsilon() / 2;
  const auto kernel = static_cast<double>(GetParam().kernel);
  const double score_error = 2 * (4 * kernel + 1) * kRounding * (kernel + 1);
  const double dy_error =
      (score_error + 2 * (kRows + 3) * kRounding * (kernel + 2)) * 2 / (kRows * kMotifs);
  const Rig::Outcome fast = fused.run_tuned();
  const Rig::Outcome slow = plain.run_tuned();
  EXPECT_THAT(fast.output, Pointwise(DoubleNear(score_error), slow.output));
  EXPECT_THAT(fast.gradients, Pointwise(DoubleNear(kRows * dy_error), slow.gradients));
}

INSTANTIATE_TEST_SUITE_P(Shapes, FusedScan,
                         ::testing::Values(ScanCase{24, 23, 0.25F, false},
                                           ScanCase{24, 23, 0.25F, true}, ScanCase{7, 0, 0, true},
                                           ScanCase{8, 3, 0, false}, ScanCase{1, 0, 0.25F, false},
                                           ScanCase{40, 39, 0.25F, true}),
                         [](const auto& each) { return std::to_string(each.index); });

TEST(Fusion, DenseWithReluGivesTheSameBitsInOneKernelLess) {
  const auto record = [](Rig& rig, bool fused) {
    Tensor y = relu(nn::dense(rig.scope("a"), rig.input({9, 21}), 35));
    if (fused) y = fuse(y);
    rig.finish(y, squared_loss(y, rig.input(y.shape())));
  };
  Rig fused;
  Rig plain;
  record(fused, true);
  record(plain, false);
  EXPECT_EQ(fused.kernel_names().size() + 1, plain.kernel_names().size());
  EXPECT_EQ(fused.run_tuned().output, plain.run_tuned().output);
  EXPECT_EQ(fused.run_tuned().gradients, plain.run_tuned().gradients);
}

TEST(Fusion, LeavesAloneWhatIsNoMotifScan) {
  const auto is_fused = [](const std::function<Tensor(Rig&, Tensor)>& model) {
    Rig rig;
    const Tensor y = fuse(model(rig, rig.sequences({20, 9})));
    rig.finish(y, squared_loss(y, y * 2));
    return std::ranges::count(rig.kernel_names(), "motif_scan") > 0;
  };
  const auto conv = [](Rig& rig, Tensor x, Index stride = 1) {
    return nn::conv1d(rig.scope("a"), x, {.channels = 2, .kernel = 3, .stride = stride});
  };
  EXPECT_TRUE(is_fused([&](Rig& rig, Tensor x) { return max_over_positions(conv(rig, x)); }));
  EXPECT_FALSE(is_fused([&](Rig& rig, Tensor x) { return max_over_positions(conv(rig, x, 2)); }));
  EXPECT_FALSE(is_fused([&](Rig& rig, Tensor x) { return max_over_positions(conv(rig, x * 2)); }));
  EXPECT_FALSE(is_fused([&](Rig& rig, Tensor x) { return max_over_positions(-conv(rig, x)); }));
  EXPECT_FALSE(is_fused([&](Rig& rig, Tensor x) { return scan(rig, x, 4, 0.5F); }));
  EXPECT_FALSE(is_fused([&](Rig& rig, Tensor x) {
    const Tensor scores = conv(rig, x);
    return max_over_positions(scores) + mean_over_positions(scores);
  }));
}

TEST(Planner, ALongChainNeedsOnlyTwoBuffers) {
  Rig rig;
  Tensor x = rig.input({1024});
  for (int i = 0; i < 50; ++i) x = reshape(sigmoid(x), {i % 2 == 0 ? 32 : 8, -1});
  const Plan plan = make_plan(rig.graph());
  EXPECT_EQ(plan.operations.size(), 50);
  EXPECT_EQ(plan.bytes[Storage::temporary], 2 * sizeof(float) * 1024);
}

TEST(Graph, NumbersAreNoPartOfItsStructureButShapesAre) {
  const auto record = [](Rig& rig, Index units, double rate) {
    nn::dropout(rig.scope("drop"),
                nn::dense(rig.scope("a"), rig.input({2, 3}),
                          {.units = units, .init = Init::normal(rate), .l1 = rate}),
                rate) *
        rate;
  };
  Rig first;
  Rig same;
  Rig wider;
  record(first, 4, 0);
  record(same, 4, 0.5);
  record(wider, 5, 0);
  EXPECT_TRUE(first.graph().same_structure(same.graph()));
  EXPECT_FALSE(first.graph().same_structure(wider.graph()));
}

TEST(Dropout, OneNameIsOneMask) {
  const auto difference = [](const char* second_name) {
    Rig rig;
    const Tensor x = rig.input({200});
    const Tensor y =
        nn::dropout(rig.scope("a"), x, 0.5) - nn::dropout(rig.scope(second_name), x, 0.5);
    rig.finish(y, squared_loss(y, x));
    return rig.run_tuned().output;
  };
  EXPECT_THAT(difference("a"), Each(0.0));
  EXPECT_THAT(difference("b"), Not(Each(0.0)));
}

TEST(Ops, RefuseShapesByNamingTheOpAndBothShapes) {
  Rig rig;
  const Tensor a = rig.input({2, 3});
  const Tensor b = rig.input({3, 2});
  EXPECT_THAT(refusal([&] { a + b; }), HasSubstr("add: the shapes [2, 3] and [3, 2]"));
  EXPECT_THAT(refusal([&] { join({a, b}); }), HasSubstr("join: the shapes [2, 3] and [3, 2]"));
  EXPECT_THAT(refusal([&] { reshape(a, {4, -1}); }), HasSubstr("[2, 3] cannot become [4, -1]"));
  EXPECT_THAT(refusal([&] { squared_loss(a, b); }),
              HasSubstr("output is [2, 3] but the target is [3, 2]"));
  EXPECT_THAT(refusal([&] { max_over_positions(a); }), HasSubstr("not [2, 3]"));
  EXPECT_THAT(refusal([&] { reverse_complement(rig.input({2, 3, 5})); }),
              HasSubstr("not [2, 3, 5]"));
  EXPECT_THAT(refusal([&] { nn::dense(rig.scope("g"), a, {.units = 4, .groups = 2}); }),
              HasSubstr("2 groups do not divide"));
  EXPECT_THAT(refusal([&] {
                nn::conv1d(rig.scope("c"), rig.input({1, 2, 4}), {.channels = 1, .kernel = 3});
              }),
              HasSubstr("spans 3 positions"));
  nn::dense(rig.scope("twice"), a, 4);
  EXPECT_THAT(refusal([&] { nn::dense(rig.scope("twice"), a, 5); }),
              HasSubstr("twice.weight is used as [3, 4] and as [3, 5]"));
  EXPECT_THAT(refusal([&] { relu(Tensor()); }), HasSubstr("has no value"));
}

}  // namespace
}  // namespace covey::engine
