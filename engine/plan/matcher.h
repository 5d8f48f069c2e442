// What a fusion rule may ask about the graph that is being rewritten, and how it answers.
#pragma once

#include <map>

#include "engine/graph/graph.h"

namespace covey::engine {

/// It knows the nodes recorded so far, and how often the whole graph reads each value.
class Matcher {
 public:
  explicit Matcher(Graph& graph) : graph_(graph) {
    for (const Node& node : graph.nodes()) {
      // A leaky ReLU reads its input twice, as the value and as the gate.
      const bool is_leak = node.as<kernels::Leak>() != nullptr;
      for (const ValueId input : std::span(node.inputs).subspan(is_leak ? 1 : 0)) ++uses_[input];
    }
  }

  Graph& graph() const { return graph_; }
  Tensor input(const Node& node, int index) const { return graph_.tensor(node.inputs[index]); }

  bool is_read_once(ValueId id) const {
    const auto uses = uses_.find(id);
    return uses != uses_.end() && uses->second == 1;
  }

  /// The node that made one of a node's inputs, if it calls this kernel.
  template <class Args>
  Node* source(const Node& node, int index = 0) const {
    const auto found = producers_.find(node.inputs[index]);
    if (found == producers_.end()) return nullptr;
    Node& producer = graph_.nodes()[found->second];
    return producer.as<Args>() != nullptr ? &producer : nullptr;
  }

  /// The same, if nothing else reads that input, so that fusing saves its cost.
  template <class Args>
  const Node* sole_source(const Node& node, int index = 0) const {
    return is_read_once(node.inputs[index]) ? source<Args>(node, index) : nullptr;
  }

  /// Records `fused`, a changed copy of an earlier node, to make the output of `node`.
  Tensor instead_of(const Node& node, Node fused) const {
    fused.outputs.front() = node.outputs.front();
    graph_.nodes().push_back(std::move(fused));
    return graph_.tensor(node.outputs.front());
  }

  void index_new_nodes() {
    for (; indexed_ < graph_.nodes().size(); ++indexed_) {
      producers_[graph_.nodes()[indexed_].outputs.front()] = indexed_;
    }
  }

  void replace(ValueId old_value, ValueId new_value) {
    replacements_[old_value] = new_value;
    uses_[new_value] = uses_[old_value];
  }

  ValueId current(ValueId id) const {
    const auto found = replacements_.find(id);
    return found == replacements_.end() ? id : found->second;
  }

 private:
  Graph& graph_;
  std::map<ValueId, int> uses_;
  std::map<ValueId, std::size_t> producers_;
  std::map<ValueId, ValueId> replacements_;
  std::size_t indexed_ = 0;
};

}  // namespace covey::engine
