// The public handles on a graph: Tensor and Scope.
#include <covey/error.h>
#include <covey/scope.h>
#include <covey/tensor.h>
#include <fmt/core.h>

#include "engine/graph/graph.h"

namespace covey {

engine::Graph& Tensor::graph() const {
  if (graph_ == nullptr) throw InputError("an op was given a tensor that has no value");
  return *graph_;
}

Shape Tensor::shape() const { return graph().info(id_).shape; }

std::int64_t Tensor::size(int axis) const {
  const Shape sizes = shape();
  const auto rank = static_cast<int>(sizes.size());
  if (axis < -rank || axis >= rank) {
    throw InputError(fmt::format("a tensor of shape {} has no axis {}", to_string(sizes), axis));
  }
  return sizes[axis < 0 ? axis + rank : axis];
}

Scope::Scope(engine::Graph& graph, const Settings& settings)
    : graph_(&graph), settings_(&settings) {}

Scope Scope::operator/(std::string_view name) const {
  Scope inner = *this;
  if (!path_.empty()) inner.path_ += '.';
  inner.path_ += name;
  return inner;
}

const Value& Scope::setting(std::string_view key) const {
  const auto found = settings_->find(key);
  if (found == settings_->end()) {
    throw InputError(fmt::format("the model reads \"{}\", which is not among its keys", key));
  }
  return found->second;
}

Tensor Scope::parameter(std::string_view name, const Shape& shape,
                        const ParameterOptions& options) const {
  return graph_->parameter((*this / name).path(), shape, options);
}

std::int64_t Scope::outputs() const { return graph_->outputs(); }

bool Scope::training() const { return graph_->mode() == engine::Mode::training; }

}  // namespace covey
