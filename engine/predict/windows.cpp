// A network's reach, and the windows that it allows.
#include "engine/predict/windows.h"

#include <algorithm>
#include <map>

namespace covey::engine {
namespace {

/// What one node adds.
std::optional<Index> own_reach(const Node& node) {
  if (const auto* conv = node.as<kernels::Conv>()) {
    const kernels::ConvShape& shape = conv->shape;
    if (shape.stride != 1 || shape.line_stride != 1 || 2 * shape.padding + 1 != shape.span() ||
        2 * shape.line_padding + 1 != shape.line_span())
      return std::nullopt;
    return std::max(shape.padding, shape.line_padding);
  }
  const bool is_local =
      node.as<kernels::Unary>() != nullptr || node.as<kernels::Binary>() != nullptr ||
      node.as<kernels::Leak>() != nullptr || node.as<kernels::BatchNorm>() != nullptr ||
      node.as<kernels::Dense>() != nullptr || node.as<kernels::Join>() != nullptr;
  return is_local ? std::optional<Index>(0) : std::nullopt;
}

}  // namespace

std::optional<Index> reach_of(Tensor input, Tensor output) {
  std::map<ValueId, Index> reaches{{input.id(), 0}};  // Of what depends on the input.
  for (const Node& node : input.graph().nodes()) {
    Index before = -1;
    for (const ValueId id : node.inputs) {
      if (const auto found = reaches.find(id); found != reaches.end())
        before = std::max(before, found->second);
    }
    if (before < 0) continue;
    const std::optional<Index> own = own_reach(node);
    if (!own) return std::nullopt;
    reaches[node.outputs.front()] = before + *own;
  }
  return reaches[output.id()];
}

std::vector<WindowSpan> cut_axis(Index length, std::optional<Index> reach, Index side) {
  // With less than this, most of the work would go into the margins.
  if (reach) side = std::max(side, 4 * *reach);
  if (!reach || length <= side) return {{0, length, 0, length}};
  const Index margins = 2 * *reach;
  const Index step =
      kernels::ceil_div(length - margins, kernels::ceil_div(length - margins, side - margins));
  std::vector<WindowSpan> stretches;
  for (Index kept = 0; kept < length; kept = stretches.back().keep_end) {
    const Index begin = std::clamp<Index>(kept - *reach, 0, length - step - margins);
    const Index end = begin + step + margins;
    stretches.push_back({begin, end - begin, kept, end == length ? end : end - *reach});
  }
  return stretches;
}

}  // namespace covey::engine
