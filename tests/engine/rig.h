// Records a small graph on seeded inputs, and runs it outside any sweep.
#pragma once

#include <covey/nn.h>

#include <string>
#include <vector>

#include "engine/ops/ops.h"
#include "engine/plan/plan.h"
#include "tests/support/support.h"

namespace covey::engine {

class Rig {
 public:
  struct Outcome {
    std::vector<double> output;
    std::vector<double> gradients;  ///< Laid out like the weights.
    std::vector<double> weights;    ///< These four are as the graph left them.
    std::vector<double> statistics;
    std::vector<double> first_moments;
    std::vector<double> second_moments;
  };

  Graph& graph() { return graph_; }
  Scope scope(std::string_view name) { return Scope(graph_, settings_) / name; }

  /// A new parameter, uniform between -1 and 1.
  Tensor input(const Shape& shape);
  /// The same, whose rows have these lengths.
  Tensor ragged(const Shape& shape, const std::vector<std::int32_t>& lengths);
  /// Constants, which have no gradient.
  Tensor numbers(const std::vector<double>& values) { return graph_.scalars(values); }
  /// One-hot random sequences of these lengths, with some N.
  Tensor sequences(const std::vector<std::int32_t>& lengths);

  /// Ends the graph: keeps `output`, and appends the gradients of `loss`.
  void finish(Tensor output, Tensor loss);
  /// After that: appends an update, which finds moments as if it were not the first.
  void update(const kernels::OptimizerSettings& optimizer, double l1);
  std::vector<std::string> kernel_names() const;
  std::vector<double> weights() const;

  Outcome run_reference(const std::vector<double>& weights) const;  ///< In float64.
  Outcome run_tuned(const std::vector<double>& weights) const;      ///< On the CPU's kernels.
  Outcome run_tuned() const { return run_tuned(weights()); }

 private:
  template <class T>
  Tensor table(std::vector<T> elements);
  template <class Real, class Run>
  Outcome run(const std::vector<double>& weights, Run run_call) const;

  Graph graph_{Mode::training};
  Settings settings_;
  std::vector<Table> tables_;
  kernels::OptimizerSettings optimizer_;
  std::vector<kernels::Segment> segments_;
};

}  // namespace covey::engine
