// Recording a model.
#include "engine/predict/program.h"

#include "engine/ops/ops.h"
#include "engine/plan/fusion.h"

namespace covey::engine {

Tensor record_forward(const Model& model, const Settings& settings, const Inputs& inputs,
                      const Objective& objective, Tensor rows) {
  Graph& graph = rows.graph();
  const Tensor input = inputs.record(rows);
  const Tensor output =
      objective.shaped(model.forward(Scope(graph, settings), input), input, model.name);
  require(inputs.too_long.empty() || !graph.reads_padding(), "{}", inputs.too_long);
  return settings.at("engine.fusion").flag() ? fuse(output) : output;
}

NamedShapes shapes_of(const Model& model, const Settings& settings, const Inputs& inputs,
                      Index outputs) {
  Graph graph(Mode::training, outputs);
  const Tensor rows = batch_rows({.batch = 2}, graph.table(kListTable));
  model.forward(Scope(graph, settings), inputs.record(rows));
  return named_shapes(graph);
}

Index fixed_outputs_of(const Model& model, const Settings& settings, const Inputs& inputs) {
  Graph graph(Mode::training);
  const Tensor rows = batch_rows({.batch = 2}, graph.table(kListTable));
  const Shape shape = model.forward(Scope(graph, settings), inputs.record(rows)).shape();
  return shape.size() < 2 ? 1 : shape.back();
}

std::vector<std::string> head_of(const Model& model, const Settings& settings,
                                 const Inputs& inputs) {
  const NamedShapes for_two = shapes_of(model, settings, inputs, 2);
  const NamedShapes for_three = shapes_of(model, settings, inputs, 3);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(for_two.size(), for_three.size()); ++i) {
    if (for_two[i] != for_three[i]) names.push_back(for_two[i].first);
  }
  return names;
}

std::shared_ptr<const Program> Programs::intern(std::unique_ptr<Graph> graph) {
  for (const auto& program : programs_) {
    if (program->graph->same_structure(*graph)) return program;
  }
  Plan plan = make_plan(*graph);
  return programs_.emplace_back(
      std::make_shared<Program>(Program{std::move(graph), std::move(plan)}));
}

}  // namespace covey::engine
