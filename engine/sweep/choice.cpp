// Judging finished members.
#include "engine/sweep/choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/predict/evaluation.h"
#include "engine/sweep/ranking.h"

namespace covey::engine {
namespace {

/// Most networks show their variation in the first few rows, and so are spared the rest.
constexpr std::array<Index, 2> kRowsToSeeVariation{16, 4096};
/// Of a standardised output. A trained network's spread is about 1.
constexpr double kConstantSpread = 1e-4;

std::vector<Network> networks_of(std::span<const Member* const> members) {
  std::vector<Network> networks(members.size());
  std::ranges::transform(members, networks.begin(), [](const Member* member) {
    return Network{&member->trial->settings, &member->best_weights};
  });
  return networks;
}

SampledOutputs training_outputs(const Job& job, std::span<const Member* const> members,
                                RowList rows) {
  const TrainingData& data = job.data;
  return sample_outputs(job.scorer, {data.train, data.train_inputs, data.lists},
                        networks_of(members), rows);
}

Member* of_lowest_loss(std::span<Member* const> refits) {
  return std::ranges::min(refits, {}, [](const Member* member) {
    return cost("loss", member->result.train.at("loss"));
  });
}

/// Their outputs are too large to keep for a search of the shares, so all get the same.
Choice choose_among_detectors(const Job& job, std::span<Member* const> refits) {
  const TrainingData& data = job.data;
  std::vector<ScoreRequest> requests;
  for (const Network& network : networks_of(refits)) requests.push_back({network, data.sample});
  const std::vector<Metrics> metrics =
      evaluate_lists(job.scorer, {data.train, data.train_inputs, data.lists}, requests);
  for (std::size_t i = 0; i < refits.size(); ++i) refits[i]->result.train = metrics[i];
  return {.best = of_lowest_loss(refits),
          .ensemble = {refits.begin(), refits.end()},
          .shares = std::vector(refits.size(), 1 / static_cast<double>(refits.size()))};
}

}  // namespace

Choice choose_among(Job& job, std::span<Member* const> refits) {
  const Timed timed(job.timings.validate);
  const Objective& objective = job.data.objective;
  if (objective.detects()) return choose_among_detectors(job, refits);
  const auto [outputs, targets] = training_outputs(job, refits, job.data.sample);
  const std::vector<double> shares = choose_ensemble(outputs, targets, objective);

  Choice choice;
  for (std::size_t i = 0; i < refits.size(); ++i) {
    refits[i]->result.train = objective.metrics(outputs[i], targets);
    if (shares[i] == 0) continue;
    choice.ensemble.push_back(refits[i]);
    choice.shares.push_back(shares[i]);
  }
  choice.best = of_lowest_loss(refits);
  return choice;
}

void warn_if_constant(Job& job, const Member& member) {
  if (job.model.task == Task::denoising || job.model.task == Task::detection) return;
  const Timed timed(job.timings.validate);
  const Objective& objective = job.data.objective;
  std::vector<float> outputs;
  for (const Index rows : kRowsToSeeVariation) {
    const RowList sample{job.data.sample.begin, std::min(job.data.sample.count, rows)};
    outputs = training_outputs(job, std::array{&member}, sample).outputs.front();
    for (Index i = 0; i < std::ssize(outputs); ++i) {
      const double change = std::abs(outputs[i] - outputs[i % objective.outputs()]);
      if (change > kConstantSpread * std::sqrt(objective.restore_loss(1))) return;
    }
  }
  job.runtime.warn(fmt::format(
      "the chosen model's output is constant ({} for every row), so it has learned nothing; train "
      "for longer, or with another optimizer.lr",
      objective.outputs() == 1 ? fmt::format("{:.4g}", outputs.front()) : "the same"));
}

void test_members(Job& job, std::span<Member* const> members) {
  if (!job.data.test || members.empty()) return;
  const Timed timed(job.timings.validate);
  std::vector<Metrics> metrics = evaluate_each(job.scorer, *job.data.test, networks_of(members));
  for (std::size_t i = 0; i < members.size(); ++i) members[i]->result.test = std::move(metrics[i]);
}

}  // namespace covey::engine
