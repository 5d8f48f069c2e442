// Recording a network for ONNX.
#include "engine/export/onnx_network.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/ops/ops.h"

namespace covey::engine {

OnnxNetwork::OnnxNetwork(const Predictor::Data& predictor, std::size_t member, const Shape& row,
                         Index positional)
    : predictor_(predictor),
      settings_(predictor.settings[member]),
      weights_(predictor.checkpoint.members[member].tensors),
      takes_sequences_(positional == 1) {
  record(3, row);
  record(7, row);
  require(recordings_agree(), "it computes something else for each size of the batch");
  // In covey such a network sees a shorter row padded to the length of training.
  if (positional == 0 || recordings_.front().graph->reads_padding()) return;

  try {
    for (const Index times : {2, 5}) {
      Shape larger = row;
      for (Index axis = 0; axis < positional; ++axis)
        larger[axis] = (times + axis) * row[axis] + 33 * (times + 2 * axis) + 1;
      record(times, larger);
    }
    takes_any_size_ = recordings_agree();
  } catch (const InputError&) {
    takes_any_size_ = false;  // The model refuses another size.
  }
  if (!takes_any_size_) recordings_.resize(2);
}

void OnnxNetwork::record(Index batch, Shape row) {
  const Objective objective = Objective::from(predictor_.checkpoint.task);
  auto graph = std::make_unique<Graph>(Mode::evaluation, objective.outputs());
  row.insert(row.begin(), batch);
  Ragged ragged;
  if (takes_sequences_) ragged.lengths = graph->value({{batch}, Type::of<std::int32_t>()}).id();
  const Tensor input = graph->value({.shape = std::move(row), .ragged = ragged});
  const Model& model = predictor_.model;
  const Tensor output =
      objective.shaped(model.forward(Scope(*graph, settings_), input), input, model.name);
  graph->prune({output});
  recordings_.push_back({std::move(graph), input.id(), output.id()});
}

bool OnnxNetwork::recordings_agree() const {
  const Graph& first = *recordings_.front().graph;
  const auto rank = [](const ValueInfo& value) { return value.shape.size(); };
  for (const Recording& each : recordings_) {
    if (each.graph->parameters() != first.parameters() ||
        each.graph->statistics() != first.statistics() ||
        !std::ranges::equal(each.graph->values(), first.values(), {}, rank, rank))
      return false;
  }
  const auto translation = [&](std::size_t which) {
    io::OnnxGraph graph;
    OnnxBuilder builder(graph, "");
    builder.op("Identity", {translate_network(recordings_, which, weights_, "input", builder)});
    return graph;
  };
  const io::OnnxGraph as_trained = translation(0);
  for (std::size_t which = 1; which < recordings_.size(); ++which) {
    if (translation(which) != as_trained) return false;
  }
  return true;
}

std::string OnnxNetwork::add_to(OnnxBuilder& builder, const std::string& input) const {
  return translate_network(recordings_, 0, weights_, input, builder);
}

std::vector<io::OnnxAxis> OnnxNetwork::output_axes(
    const std::vector<io::OnnxAxis>& input_axes) const {
  const Recording& first = recordings_.front();
  std::vector<io::OnnxAxis> axes(output_shape().begin(), output_shape().end());
  for (Index axis = 0; axis < std::ssize(axes); ++axis) {
    if (is_fixed_axis(recordings_, first.output, axis)) continue;
    const Index source = matching_axis(recordings_, first.input, first.output, axis);
    axes[axis] = source >= 0 ? input_axes[source] : fmt::format("output_{}", axis);
  }
  return axes;
}

}  // namespace covey::engine
