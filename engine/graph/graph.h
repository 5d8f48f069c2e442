// The recorded computation of one member: values, and the kernel calls that make them.
#pragma once

#include <covey/scope.h>
#include <covey/shape.h>
#include <covey/tensor.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/call.h"

namespace covey::engine {

using kernels::Index;
using ValueId = int;
inline constexpr ValueId kAbsent = -1;

/// Where a value lives. Each member has its own region of each kind, except `table`.
enum class Storage : std::uint8_t {
  temporary,  ///< Within one step, at a place that the planner picks.
  gradients,  ///< Within one step, laid out like the weights.
  weights,
  statistics,  ///< What a network keeps beside its weights, and no optimizer touches.
  first_moments,
  second_moments,
  scalars,
  cursor,
  optimizer,
  segments,
  results,
  table,  ///< Data that all members share.
};
inline constexpr std::size_t kRegionCount = static_cast<std::size_t>(Storage::table);

/// The size of a value's elements. Reals have none of their own: the executor picks the precision.
struct Type {
  Index bytes = 0;

  template <class T>
  static constexpr Type of() {
    return {sizeof(T)};
  }
  bool operator==(const Type&) const = default;
};
inline constexpr Type kReal{};

/// For a value whose second axis is positions: how many of them are real in each row.
struct Ragged {
  ValueId lengths = kAbsent;
  kernels::Extent extent{};

  explicit operator bool() const { return lengths != kAbsent; }
  bool operator==(const Ragged&) const = default;
};

struct ValueInfo {
  Shape shape{};
  Type type = kReal;
  Ragged ragged{};
  Storage storage = Storage::temporary;
  Index offset = 0;  ///< Elements into its region, or the number of its table.

  bool operator==(const ValueInfo&) const = default;
};

class Backward;
using Gradient = void (*)(Backward&);

struct Node {
  std::optional<kernels::Call> call;  ///< Without one, the output is the input in another shape.
  std::vector<ValueId> inputs;        ///< With the outputs, the call's operands in order.
  std::vector<ValueId> outputs;
  Gradient gradient = nullptr;  ///< Of the first output.

  /// The call's arguments, if it is of this kernel.
  template <class Args>
  const Args* as() const {
    return call ? std::get_if<Args>(&*call) : nullptr;
  }
  bool operator==(const Node&) const = default;
};

struct Parameter {
  std::string name;
  Shape shape;
  Index offset = 0;  ///< In the flat buffer of weights, or that of statistics.
  ValueId value = kAbsent;

  bool operator==(const Parameter&) const = default;
};

/// The length of the buffer that holds these, with the gaps that align each.
Index flat_length(std::span<const Parameter> parameters);

/// A batch norm that a graph for prediction leaves out. When the weights are loaded, it is worked
/// into those of the layer before it, and its shift becomes that layer's bias.
struct FoldedNorm {
  ValueId weight = kAbsent;
  ValueId bias = kAbsent;  ///< Optional.
  ValueId mean = kAbsent;
  ValueId variance = kAbsent;
  ValueId scale = kAbsent;
  ValueId shift = kAbsent;
  float epsilon = 0;

  bool operator==(const FoldedNorm&) const = default;
};

/// The numbers that a model gave while it was recorded. They are no part of the graph's structure.
struct MemberConstants {
  std::vector<double> scalars;
  std::vector<ParameterOptions> parameters;
  std::vector<ParameterOptions> statistics;
};

enum class Mode : std::uint8_t { training, evaluation };

class Graph {
 public:
  /// `outputs` is how many numbers the task wants for each row.
  explicit Graph(Mode mode, Index outputs = 1) : mode_(mode), outputs_(outputs) {}
  Graph(const Graph&) = delete;  // Tensors point at their graph.
  Graph& operator=(const Graph&) = delete;

  /// A value that lives in a member's state or a table, or that a later node will write.
  Tensor value(ValueInfo info);
  /// Records a call. An input that is a null Tensor is an absent operand.
  void record(const std::optional<kernels::Call>& call, const std::vector<Tensor>& inputs,
              const std::vector<Tensor>& outputs, Gradient gradient = nullptr);
  /// Records a call with one new output.
  Tensor compute(const std::optional<kernels::Call>& call, const std::vector<Tensor>& inputs,
                 ValueInfo output, Gradient gradient = nullptr);

  /// A slot that holds `number` for this member, and may hold another for the next.
  Tensor scalar(double number);
  Tensor scalars(const std::vector<double>& numbers);
  Tensor parameter(const std::string& name, const Shape& shape, const ParameterOptions& options);
  Tensor statistic(const std::string& name, const Shape& shape, double first_value);
  /// Replaces the first values of a statistic that exists.
  void start_statistic(const std::string& name, Init init);
  Tensor cursor();
  /// Reads table `number` of the data.
  Tensor table(Index number);

  /// A value that was given a name, or a null Tensor.
  Tensor named(const std::string& name);
  void give_name(const std::string& name, Tensor tensor) { names_[name] = tensor.id(); }

  /// Drops every node that neither changes a member's state nor leads to one of `needed`.
  void prune(const std::vector<Tensor>& needed = {});

  /// Whether members of the two graphs can share a pack.
  bool same_structure(const Graph& other) const;

  Tensor tensor(ValueId id) { return id == kAbsent ? Tensor() : Tensor(*this, id); }
  ValueInfo& info(ValueId id) { return values_.at(id); }
  const std::vector<ValueInfo>& values() const { return values_; }
  std::vector<Node>& nodes() { return nodes_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const std::vector<Parameter>& statistics() const { return statistics_; }
  std::vector<FoldedNorm>& folded_norms() { return folded_norms_; }
  const std::vector<FoldedNorm>& folded_norms() const { return folded_norms_; }
  const MemberConstants& constants() const { return constants_; }
  Index weight_count() const { return flat_length(parameters_); }
  Mode mode() const { return mode_; }
  Index outputs() const { return outputs_; }

  /// Set once an op has taken positions past a row's length for data. Results then depend on how
  /// far the rows are padded, so that must be as far as in training.
  bool reads_padding() const { return reads_padding_; }
  void note_reads_padding() { reads_padding_ = true; }

 private:
  Tensor find_or_add(Storage storage, const std::string& name, const Shape& shape,
                     const ParameterOptions& options);

  Mode mode_;
  Index outputs_;
  std::vector<ValueInfo> values_;
  std::vector<Node> nodes_;
  std::vector<Parameter> parameters_;
  std::vector<Parameter> statistics_;
  std::vector<FoldedNorm> folded_norms_;
  MemberConstants constants_;
  std::map<std::string, ValueId> names_;
  ValueId cursor_ = kAbsent;
  bool reads_padding_ = false;
};

/// A copy, since recording moves the graph's own.
inline ValueInfo info(Tensor tensor) { return tensor.graph().info(tensor.id()); }

/// For a new temporary with the shape and the lengths of `tensor`.
inline ValueInfo like(Tensor tensor) {
  return {.shape = tensor.shape(), .ragged = info(tensor).ragged};
}

/// The lengths of a tensor's rows, or a null Tensor if all its positions are real.
inline Tensor lengths_of(Tensor tensor) {
  return tensor.graph().tensor(info(tensor).ragged.lengths);
}

}  // namespace covey::engine
