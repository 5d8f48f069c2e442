// Layouts, weights and scalars in ONNX.
#include "engine/export/onnx_values.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/ops/ops.h"

namespace covey::engine {

Shape axes_from(Index begin, Index end) {
  Shape axes(end - begin);
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

void OnnxValues::set(ValueId id, Channels layout, std::string name) {
  Names& names = names_[id];
  (layout == Channels::first && rank(id) > 2 ? names.first : names.last) = std::move(name);
}

std::string OnnxValues::get(ValueId id, Channels layout) {
  Names& names = names_[id];
  if (names.last.empty() && names.first.empty()) names.last = stored(id);
  const bool first = layout == Channels::first && rank(id) > 2;
  std::string& wanted = first ? names.first : names.last;
  if (wanted.empty()) {
    Shape order = axes_from(0, rank(id));
    std::rotate(order.begin() + 1, first ? order.end() - 1 : order.begin() + 2, order.end());
    wanted = transposed(first ? names.last : names.first, order);
  }
  return wanted;
}

std::string OnnxValues::weight(ValueId id) {
  std::string& name = names_[id].weight;
  if (!name.empty()) return name;
  for (const auto* list : {&graph_.parameters(), &graph_.statistics()}) {
    const auto found = std::ranges::find(*list, id, &Parameter::value);
    if (found != list->end()) return name = builder_.weight(found->name, weights_.at(found->name));
  }
  Shape order = axes_from(0, rank(id) - 2);
  order.insert(order.begin(), {rank(id) - 1, rank(id) - 2});
  return name = transposed(get(id, Channels::last), order);
}

float OnnxValues::scalar(ValueId id) const {
  return static_cast<float>(graph_.constants().scalars.at(graph_.values()[id].offset));
}

Channels OnnxValues::handy_layout(std::span<const ValueId> ids) const {
  Index most = 0;
  bool lacks_last = false;
  for (const ValueId id : ids) {
    most = std::max(most, rank(id));
    const auto found = names_.find(id);
    lacks_last = lacks_last || (found != names_.end() && !found->second.first.empty() &&
                                found->second.last.empty());
  }
  // What is repeated along leading axes lines up only while channels are last.
  const auto lines_up = [&](ValueId id) { return rank(id) == most || rank(id) == 0; };
  return lacks_last && std::ranges::all_of(ids, lines_up) ? Channels::first : Channels::last;
}

std::string OnnxValues::transposed(const std::string& name, const Shape& order) {
  return builder_.op("Transpose", {name}, {{"perm", order}});
}

/// A value that no node makes, with its channels last.
std::string OnnxValues::stored(ValueId id) {
  const ValueInfo& value = graph_.values()[id];
  if (value.storage == Storage::scalars) {
    const auto first = graph_.constants().scalars.begin() + value.offset;
    return builder_.reals(value.shape, {first, first + element_count(value.shape)});
  }
  require(value.storage == Storage::weights || value.storage == Storage::statistics,
          "it reads a tensor {} that is made of neither its input nor its weights",
          to_string(value.shape));
  if (rank(id) < 2) return weight(id);
  Shape order = axes_from(2, rank(id));
  order.insert(order.end(), {1, 0});
  return transposed(weight(id), order);
}

}  // namespace covey::engine
