// The metrics of networks on examples, whatever the task.
#pragma once

#include <span>
#include <vector>

#include "engine/predict/scorer.h"

namespace covey::engine {

/// Examples as a run has made them ready, with lists of their rows.
struct ListedExamples {
  const Examples& examples;
  const Inputs& inputs;
  const RowLists& lists;
};

/// Each request's metrics on its own rows, as training sees them.
std::vector<Metrics> evaluate_lists(const Scorer& scorer, const ListedExamples& data,
                                    std::span<const ScoreRequest> requests);

struct SampledOutputs {
  std::vector<std::vector<float>> outputs{};  ///< Of each network.
  std::vector<float> targets{};
};

SampledOutputs sample_outputs(const Scorer& scorer, const ListedExamples& data,
                              std::span<const Network> networks, RowList rows);

/// On all rows, as a user's prediction sees them: each network's metrics, or their weighted mean's.
std::vector<Metrics> evaluate_each(const Scorer& scorer, const Examples& examples,
                                   std::span<const Network> networks);
Metrics evaluate_blend(const Scorer& scorer, const Examples& examples,
                       std::span<const Network> networks, std::span<const double> shares);

}  // namespace covey::engine
