// Recording and pruning a graph.
#include "engine/graph/graph.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>

namespace covey::engine {
namespace {

/// Far more than any memory holds, and far enough from 2^63 that sizes in bytes cannot overflow.
constexpr double kMostElements = 0x1p48;

void check_size(const Shape& shape) {
  double count = 1;
  for (const Index size : shape) count *= static_cast<double>(size);
  if (count > kMostElements || std::ranges::any_of(shape, [](Index size) { return size < 1; })) {
    throw InputError(fmt::format("a tensor cannot have the shape {}", to_string(shape)));
  }
}

}  // namespace

Index flat_length(std::span<const Parameter> parameters) {
  if (parameters.empty()) return 0;
  const Index end = parameters.back().offset + element_count(parameters.back().shape);
  return kernels::round_up(end, kernels::kSegmentAlignment);
}

Tensor Graph::value(ValueInfo info) {
  check_size(info.shape);
  values_.push_back(std::move(info));
  return {*this, static_cast<ValueId>(values_.size()) - 1};
}

void Graph::record(const std::optional<kernels::Call>& call, const std::vector<Tensor>& inputs,
                   const std::vector<Tensor>& outputs, Gradient gradient) {
  const auto ids = [this](const std::vector<Tensor>& tensors) {
    std::vector<ValueId> result;
    for (const Tensor tensor : tensors) {
      if (tensor && &tensor.graph() != this) {
        throw InputError("a tensor was kept from one call of a model and used in another");
      }
      result.push_back(tensor.id());
    }
    return result;
  };
  nodes_.push_back({call, ids(inputs), ids(outputs), gradient});
}

Tensor Graph::compute(const std::optional<kernels::Call>& call, const std::vector<Tensor>& inputs,
                      ValueInfo output, Gradient gradient) {
  const Tensor result = value(std::move(output));
  record(call, inputs, {result}, gradient);
  return result;
}

Tensor Graph::scalar(double number) {
  constants_.scalars.push_back(number);
  return value({.storage = Storage::scalars, .offset = std::ssize(constants_.scalars) - 1});
}

Tensor Graph::scalars(const std::vector<double>& numbers) {
  const Index offset = std::ssize(constants_.scalars);
  constants_.scalars.insert(constants_.scalars.end(), numbers.begin(), numbers.end());
  return value({.shape = {std::ssize(numbers)}, .storage = Storage::scalars, .offset = offset});
}

Tensor Graph::parameter(const std::string& name, const Shape& shape,
                        const ParameterOptions& options) {
  return find_or_add(Storage::weights, name, shape, options);
}

Tensor Graph::statistic(const std::string& name, const Shape& shape, double first_value) {
  return find_or_add(Storage::statistics, name, shape, {Init::constant(first_value)});
}

void Graph::start_statistic(const std::string& name, Init init) {
  const auto found = std::ranges::find(statistics_, name, &Parameter::name);
  constants_.statistics.at(found - statistics_.begin()).init = std::move(init);
}

Tensor Graph::find_or_add(Storage storage, const std::string& name, const Shape& shape,
                          const ParameterOptions& options) {
  if (options.init.kind == Init::Kind::repeating && options.init.values.empty())
    throw InputError(fmt::format("parameter {} is to repeat no numbers at all", name));
  const bool trained = storage == Storage::weights;
  std::vector<Parameter>& list = trained ? parameters_ : statistics_;
  const auto known = std::ranges::find(list, name, &Parameter::name);
  if (known != list.end()) {
    if (known->shape == shape) return tensor(known->value);
    throw InputError(
        fmt::format("parameter {} is used as {} and as {}; give each layer its own scope", name,
                    to_string(known->shape), to_string(shape)));
  }
  const Index offset = flat_length(list);
  const Tensor result = value({.shape = shape, .storage = storage, .offset = offset});
  list.push_back({name, shape, offset, result.id()});
  (trained ? constants_.parameters : constants_.statistics).push_back(options);
  return result;
}

Tensor Graph::cursor() {
  if (cursor_ == kAbsent) {
    cursor_ = value({.type = Type::of<kernels::Cursor>(), .storage = Storage::cursor}).id();
  }
  return tensor(cursor_);
}

Tensor Graph::table(Index number) { return value({.storage = Storage::table, .offset = number}); }

Tensor Graph::named(const std::string& name) {
  const auto found = names_.find(name);
  return tensor(found == names_.end() ? kAbsent : found->second);
}

void Graph::prune(const std::vector<Tensor>& needed) {
  std::vector<bool> live(values_.size());
  for (const Tensor tensor : needed) live[tensor.id()] = true;
  const auto matters = [&](ValueId id) {
    return id != kAbsent && (live[id] || values_[id].storage != Storage::temporary);
  };

  std::vector<Node> kept;
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, matters)) continue;
    for (const ValueId input : node->inputs) {
      if (input != kAbsent) live[input] = true;
    }
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  nodes_ = std::move(kept);
}

bool Graph::same_structure(const Graph& other) const {
  return parameters_ == other.parameters_ && statistics_ == other.statistics_ &&
         folded_norms_ == other.folded_norms_ && values_ == other.values_ && nodes_ == other.nodes_;
}

}  // namespace covey::engine
