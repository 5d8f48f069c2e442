// Adds nodes and constants to an ONNX graph, and names their results.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "io/export/onnx.h"

namespace covey::engine {

/// Each call returns the name of what it made.
class OnnxBuilder {
 public:
  /// `prefix` opens every name, and keeps those of an ensemble's members apart.
  OnnxBuilder(io::OnnxGraph& graph, std::string prefix)
      : graph_(graph), prefix_(std::move(prefix)) {}

  std::string op(const std::string& type, std::vector<std::string> inputs,
                 io::OnnxAttributes attributes = {}) {
    graph_.nodes.push_back({type, std::move(inputs), fresh(type), std::move(attributes)});
    return graph_.nodes.back().output;
  }

  std::string real(double value) { return reals({}, {value}); }
  std::string reals(Shape shape, const std::vector<double>& values) {
    return add({fresh("real"), std::move(shape), std::vector<float>(values.begin(), values.end())});
  }
  std::string integer(std::int64_t value) { return add({fresh("integer"), {}, Shape{value}}); }
  std::string integers(const Shape& values) {
    return add({fresh("integer"), {std::ssize(values)}, values});
  }
  /// The array must outlive the graph.
  std::string weight(const std::string& name, const Array& array) {
    return add({prefix_ + name, array.shape, array.values.data()});
  }

  /// The size of one of x's axes when the graph runs, as a list of one.
  std::string size_of(const std::string& x, std::int64_t axis) {
    return op("Shape", {x}, {{"start", axis}, {"end", axis + 1}});
  }
  std::string concat(std::vector<std::string> inputs, std::int64_t axis) {
    return op("Concat", std::move(inputs), {{"axis", axis}});
  }
  /// By ReduceMax or one of its kind. The axes go away.
  std::string reduce(const std::string& type, const std::string& x, Shape axes) {
    return op(type, {x}, {{"axes", std::move(axes)}, {"keepdims", std::int64_t{0}}});
  }

 private:
  std::string fresh(const std::string& kind) {
    return prefix_ + kind + ':' + std::to_string(graph_.nodes.size() + graph_.constants.size());
  }
  std::string add(io::OnnxConstant constant) {
    graph_.constants.push_back(std::move(constant));
    return graph_.constants.back().name;
  }

  io::OnnxGraph& graph_;
  std::string prefix_;
};

}  // namespace covey::engine
