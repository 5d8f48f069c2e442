// Records a model on a batch of inputs, and keeps one plan for each distinct graph.
#pragma once

#include <covey/model.h>

#include <memory>
#include <vector>

#include "engine/nn/weights.h"
#include "engine/tasks/objective.h"
#include "engine/tasks/task.h"

namespace covey::engine {

/// Records the model's output for those row numbers, in the shape that the objective's loss takes.
/// It is fused unless the settings say no.
Tensor record_forward(const Model& model, const Settings& settings, const Inputs& inputs,
                      const Objective& objective, Tensor rows);

/// The tensors that the model has when the task wants so many outputs.
NamedShapes shapes_of(const Model& model, const Settings& settings, const Inputs& inputs,
                      Index outputs);

/// How many outputs a model gives whose last layer does not take its size from the task.
Index fixed_outputs_of(const Model& model, const Settings& settings, const Inputs& inputs);

/// The names of those whose shapes follow the number of outputs.
std::vector<std::string> head_of(const Model& model, const Settings& settings,
                                 const Inputs& inputs);

/// A graph and its plan. It serves every trial whose graph has the same structure.
struct Program {
  std::unique_ptr<const Graph> graph;
  Plan plan;
};

class Programs {
 public:
  /// The program with this graph's structure, which is new if no earlier graph had it.
  std::shared_ptr<const Program> intern(std::unique_ptr<Graph> graph);

  const std::vector<std::shared_ptr<const Program>>& all() const { return programs_; }

 private:
  std::vector<std::shared_ptr<const Program>> programs_;
};

/// The numbers for a member's scalar slots.
inline std::vector<float> scalars_of(const Graph& graph) {
  return {graph.constants().scalars.begin(), graph.constants().scalars.end()};
}

}  // namespace covey::engine
