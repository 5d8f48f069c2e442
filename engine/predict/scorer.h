// Runs trained networks over rows, in packs.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/plan/timings.h"
#include "engine/predict/program.h"
#include "engine/tasks/training_data.h"

namespace covey::engine {

struct Network {
  const Settings* settings = nullptr;
  const Weights* weights = nullptr;
};

struct ScoreRequest {
  Network network;
  RowList rows;
};

/// Outputs are in the targets' own units. A row's output depends on that row and the network alone.
class Scorer {
 public:
  /// Given a request's number and its outputs. It is called on any thread, for several at once.
  using OnOutputs = std::function<void(std::size_t request, std::span<const float> outputs)>;

  /// `pack_cap` is the most networks to run together, or 0.
  Scorer(Runtime& runtime, const Model& model, const ResolvedSpec& spec, const Settings& learned,
         Index pack_cap = 0);

  /// From now on, reports progress through so many rows, which take so many elements of input.
  void report_progress(Index rows, double elements) { progress_ = Phase{rows, elements}; }

  /// Scores listed rows as training sees them.
  void score(const Inputs& inputs, const RowLists& lists, std::span<const ScoreRequest> requests,
             const OnOutputs& on_outputs) const;

  /// Each network's prediction for every row, by windows if its settings say so.
  std::vector<std::vector<float>> predict(const Dataset& data,
                                          std::span<const Network> networks) const;

  /// Throws whatever scoring these inputs with these settings would, without scoring them.
  void check(const Inputs& inputs, const Settings& settings) const;

  /// Each network's outputs for all the rows as they are.
  std::vector<std::vector<float>> score_all_rows(const Inputs& inputs,
                                                 std::span<const Network> networks) const;

  Runtime& runtime() const { return runtime_; }
  const Model& model() const { return model_; }
  const ResolvedSpec& spec() const { return spec_; }
  const Objective& objective() const { return objective_; }

 private:
  struct Phase {
    Index rows = 0;
    double elements = 0;
    double done = 0;
    Stopwatch watch{};
  };

  std::unique_ptr<Graph> record(const Settings& settings, const Inputs& inputs, Index steps) const;
  void run(Executor& executor, std::span<MemberState* const> pack, Index steps,
           Index step_elements) const;

  Runtime& runtime_;
  const Model& model_;
  const ResolvedSpec& spec_;
  const Settings& learned_;
  Objective objective_;
  Index pack_cap_;
  mutable std::optional<Phase> progress_;
};

/// The weighted mean of several networks' outputs.
std::vector<float> blend(std::span<const std::vector<float>> outputs,
                         std::span<const double> weights);

}  // namespace covey::engine
