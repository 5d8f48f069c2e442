// Translates a network's recorded forward pass into ONNX nodes.
#pragma once

#include <covey/model.h>

#include <memory>
#include <span>
#include <string>

#include "engine/export/onnx_builder.h"
#include "engine/graph/graph.h"

namespace covey::engine {

/// A forward pass for prediction, unfused, on an input of one shape.
struct Recording {
  std::unique_ptr<Graph> graph{};
  ValueId input = kAbsent;
  ValueId output = kAbsent;

  const Shape& shape(ValueId id) const { return graph->values()[id].shape; }
};

/// The axis of `from` whose size that axis of `to` has in every recording, or -1.
Index matching_axis(std::span<const Recording> recordings, ValueId from, ValueId to, Index axis);
/// Whether that axis has one size in every recording.
bool is_fixed_axis(std::span<const Recording> recordings, ValueId id, Index axis);

/// Translates one of the recordings, which have values of the same ranks, and returns its output's
/// name. The others show which sizes follow the input's. Throws InputError, with its name, for an
/// op that has no translation.
std::string translate_network(std::span<const Recording> recordings, std::size_t which,
                              const Weights& weights, const std::string& input,
                              OnnxBuilder& builder);

}  // namespace covey::engine
