// The ONNX names of a recorded graph's values.
//
// covey keeps channels last, and ONNX convolves and pools with channels first. A value may be known
// in either layout or in both, and is transposed only when an op needs the other, so a network of
// convolutions has one Transpose at its start and none within.
#pragma once

#include <covey/model.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "engine/export/onnx_builder.h"
#include "engine/graph/graph.h"

namespace covey::engine {

enum class Channels : std::uint8_t { last, first };

class OnnxValues {
 public:
  OnnxValues(const Graph& graph, const Weights& weights, OnnxBuilder& builder)
      : graph_(graph), weights_(weights), builder_(builder) {}

  const Shape& shape(ValueId id) const { return graph_.values()[id].shape; }
  Index rank(ValueId id) const { return std::ssize(shape(id)); }

  void set(ValueId id, Channels layout, std::string name);
  std::string get(ValueId id, Channels layout);
  /// A layer's weight, as [outputs, inputs, kernel...].
  std::string weight(ValueId id);
  /// The number in one of the member's scalar slots.
  float scalar(ValueId id) const;

  /// The layout in which an op that takes either finds these without a Transpose, if it can.
  Channels handy_layout(std::span<const ValueId> ids) const;

 private:
  struct Names {
    std::string last{};
    std::string first{};
    std::string weight{};
  };

  std::string transposed(const std::string& name, const Shape& order);
  std::string stored(ValueId id);

  const Graph& graph_;
  const Weights& weights_;
  OnnxBuilder& builder_;
  std::map<ValueId, Names> names_;
};

/// The numbers from `begin` up to `end`.
Shape axes_from(Index begin, Index end);

}  // namespace covey::engine
