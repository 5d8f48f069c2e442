// One training step of random networks: fused against unfused, and the CPU's kernels against the
// reference in float64.
//
// The tolerance is derived for each network. A sum of n terms in floating point is the exact sum of
// terms that are each off by about sqrt(n) roundings, and the errors of k kernels add up in the
// same way. So the float64 step is repeated with every weight and input nudged by sqrt(n k)
// roundings, and a result may be off by four times what that moves it, and that share of its size.
// Each nudge is also tried reversed, so that a ReLU or a maximum that rounding could tip is tipped.
#include "random_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "kernels/random.h"

namespace covey::engine {
namespace {

constexpr double kFloatRounding = 0x1p-24;
constexpr double kDoubleRounding = 0x1p-53;

using StepResult = std::vector<double> Rig::Outcome::*;
constexpr std::array<std::pair<const char*, StepResult>, 6> kStepResults{{
    {"output", &Rig::Outcome::output},
    {"gradients", &Rig::Outcome::gradients},
    {"weights", &Rig::Outcome::weights},
    {"statistics", &Rig::Outcome::statistics},
    {"first moments", &Rig::Outcome::first_moments},
    {"second moments", &Rig::Outcome::second_moments},
}};

/// Infinite if there is a NaN, or if the sizes differ.
double largest_gap(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = a.size() == b.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i)
    largest = std::isnan(a[i] - b[i]) ? HUGE_VAL : std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

double largest_size(const std::vector<double>& values) {
  return largest_gap(values, std::vector<double>(values.size()));
}

/// Both precisions hold them exactly. None is 0, as a new bias is, which would put ReLUs on edge.
std::vector<double> weights_off_zero(const Rig& rig, kernels::RandomStream& random) {
  std::vector<double> weights = rig.weights();
  for (double& weight : weights) weight = static_cast<float>(weight + (random.uniform() - 0.5) / 4);
  return weights;
}

/// For each of kStepResults, in float.
std::vector<double> step_tolerances(const Rig& rig, const std::vector<double>& weights,
                                    const Rig::Outcome& exact, double nudge,
                                    kernels::RandomStream& random) {
  constexpr int kNudges = 2;
  // The nudge gives a usual error and no bound. A variance that is taken about a sample far from
  // the mean has several times the usual.
  constexpr double kDeviations = 4;
  std::vector<double> moved(kStepResults.size());
  for (int draw = 0; draw < kNudges; ++draw) {
    std::vector<double> shifts = weights;
    for (double& shift : shifts) shift *= random.below(2) == 0 ? nudge : -nudge;
    for (const double sign : {1, -1}) {
      std::vector<double> nudged = weights;
      for (std::size_t i = 0; i < nudged.size(); ++i) nudged[i] += sign * shifts[i];
      const Rig::Outcome outcome = rig.run_reference(nudged);
      for (std::size_t i = 0; i < moved.size(); ++i) {
        const StepResult result = kStepResults.at(i).second;
        moved[i] = std::max(moved[i], largest_gap(outcome.*result, exact.*result));
      }
    }
  }
  for (std::size_t i = 0; i < moved.size(); ++i)
    moved[i] = kDeviations * (moved[i] + nudge * largest_size(exact.*kStepResults.at(i).second));
  return moved;
}

/// The kinds of fused kernel in a graph.
std::set<std::string> fusions_in(const Graph& graph) {
  constexpr std::size_t kResidualOfNorm = 5;
  std::set<std::string> found;
  for (const Node& node : graph.nodes()) {
    if (node.as<kernels::MotifScan>() != nullptr) found.insert("motif scan");
    if (const auto* dense = node.as<kernels::Dense>(); dense != nullptr && dense->relu)
      found.insert("dense + relu");
    if (const auto* conv = node.as<kernels::Conv>()) {
      if (conv->relu) found.insert("conv + relu");
      if (conv->moments) found.insert("conv + moments");
    }
    if (const auto* norm = node.as<kernels::BatchNorm>()) {
      if (norm->shape.relu) found.insert("norm + relu");
      if (norm->shape.pools()) found.insert("norm + pool");
      if (node.inputs.at(kResidualOfNorm) != kAbsent) found.insert("norm + sum");
    }
  }
  return found;
}

struct GraphTally {
  std::map<std::string, int> fusions{};
  int fused = 0;
  int sharp = 0;  ///< Graphs in which gradients that are off by a thousandth would be found.
};

void check_random_step(std::uint64_t seed, GraphTally& tally) {
  Rig plain;
  Rig fused;
  const RandomGraph graph = record_random_step(plain, seed, false);
  record_random_step(fused, seed, true);
  SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, graph.text));

  kernels::RandomStream random(kernels::subkey(seed, "weights"));
  const std::vector<double> weights = weights_off_zero(plain, random);
  const Rig::Outcome exact = plain.run_reference(weights);
  const auto terms = static_cast<double>(graph.longest_sum * std::ssize(plain.graph().nodes()));
  const std::vector<double> tolerances =
      step_tolerances(plain, weights, exact, kFloatRounding * std::sqrt(terms), random);
  ASSERT_LT(std::ranges::max(tolerances), HUGE_VAL) << "the reference gave NaN";

  const auto compare = [&](const char* path, const Rig::Outcome& outcome, double rounding) {
    for (std::size_t i = 0; i < kStepResults.size(); ++i) {
      const auto [name, result] = kStepResults.at(i);
      EXPECT_LE(largest_gap(outcome.*result, exact.*result),
                tolerances[i] * rounding / kFloatRounding)
          << "in the " << name << " of " << path;
    }
  };
  compare("the fused reference", fused.run_reference(weights), kDoubleRounding);
  compare("the unfused CPU kernels", plain.run_tuned(weights), kFloatRounding);
  compare("the fused CPU kernels", fused.run_tuned(weights), kFloatRounding);

  EXPECT_THAT(fusions_in(plain.graph()), ::testing::IsEmpty());
  const std::set<std::string> fusions = fusions_in(fused.graph());
  for (const std::string& fusion : fusions) ++tally.fusions[fusion];
  tally.fused += fusions.empty() ? 0 : 1;
  tally.sharp += tolerances[1] < largest_size(exact.gradients) / 1000 ? 1 : 0;
}

TEST(RandomGraphs, FusedUnfusedAndReferenceStepsAgree) {
  const char* full = std::getenv("COVEY_TEST_FULL");
  const int graphs = full != nullptr && std::string_view(full) == "1" ? 3000 : 150;
  GraphTally tally;
  for (int seed = 1; seed <= graphs && !HasFailure(); ++seed) check_random_step(seed, tally);
  if (HasFailure()) return;

  for (const auto& [fusion, count] : tally.fusions) {
    RecordProperty(fusion, count);
    EXPECT_GE(count, graphs / 20) << fusion;
  }
  RecordProperty("fused", tally.fused);
  RecordProperty("sharp", tally.sharp);
  EXPECT_EQ(tally.fusions.size(), 7);
  EXPECT_GE(tally.fused, graphs * 3 / 4);
  EXPECT_GE(tally.sharp, graphs * 9 / 10);
}

}  // namespace
}  // namespace covey::engine
