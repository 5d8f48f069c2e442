// Reshaping, transposing, repeating and joining.
#include <algorithm>

#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey {
namespace engine {
namespace {

void reshape_gradient(Backward& node) {
  node.add(0, node.graph().compute(std::nullopt, {node.dy()}, {node.input(0).shape()}));
}

void broadcast_gradient(Backward& node) {
  const auto& args = node.args<kernels::Broadcast>();
  node.add(0, kernels::SumRows{args.rows, args.columns}, {node.dy()});
}

void sum_gradient(Backward& node) {
  node.add(0, kernels::Broadcast{node.args<kernels::SumRows>().rows, 1}, {node.dy()});
}

void join_gradient(Backward& node) {
  const auto& args = node.args<kernels::Join>();
  const Index columns = args.a_columns + args.b_columns;
  node.add(0, kernels::Slice{args.rows, columns, 0, args.a_columns}, {node.dy()});
  node.add(1, kernels::Slice{args.rows, columns, args.a_columns, args.b_columns}, {node.dy()});
}

void transpose_gradient(Backward& node) {
  const auto& args = node.args<kernels::Transpose>();
  node.add(0, kernels::Transpose{args.outer, args.second, args.first, args.inner}, {node.dy()});
}

Tensor join_two(Tensor a, Tensor b) {
  Shape shape = a.shape();
  const Shape other = b.shape();
  require(!shape.empty() && shape.size() == other.size() &&
              std::equal(shape.begin(), shape.end() - 1, other.begin()),
          "join: the shapes {} and {} must be equal but for the last axis", to_string(shape),
          to_string(other));
  const kernels::Join call{element_count(shape) / shape.back(), shape.back(), other.back()};
  shape.back() += other.back();
  return a.graph().compute(call, {a, b}, {.shape = shape, .ragged = common_lengths("join", a, b)},
                           join_gradient);
}

}  // namespace

Tensor broadcast(Tensor x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const Index columns = element_count(x.shape());
  return x.graph().compute(kernels::Broadcast{element_count(shape) / columns, columns}, {x},
                           {shape}, broadcast_gradient);
}

Tensor mean_of_all(Tensor x) {
  const Index count = element_count(x.shape());
  if (count == 1) return reshape(x, {});
  return x.graph().compute(kernels::SumRows{count, 1}, {x}, {}, sum_gradient) /
         static_cast<double>(count);
}

}  // namespace engine

Tensor reshape(Tensor x, Shape shape) {
  const Shape from = x.shape();
  const std::string asked = to_string(shape);
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end() && element_count(shape) < 0) {
    *unknown = element_count(from) / -element_count(shape);
  }
  engine::require(element_count(shape) == element_count(from) &&
                      std::ranges::all_of(shape, [](std::int64_t size) { return size > 0; }),
                  "reshape: {} cannot become {}", to_string(from), asked);
  if (shape == from) return x;

  engine::Ragged ragged = engine::info(x).ragged;
  if (ragged && (shape.size() < 3 || shape[0] != from[0] || shape[1] != from[1])) {
    x.graph().note_reads_padding();
    ragged = {};
  }
  return x.graph().compute(std::nullopt, {x}, {.shape = shape, .ragged = ragged},
                           engine::reshape_gradient);
}

Tensor transpose(Tensor x, int axis) {
  Shape shape = x.shape();
  engine::require(axis >= 1 && axis + 1 < std::ssize(shape),
                  "transpose: {} has no axes {} and {} beside the batch's", to_string(shape), axis,
                  axis + 1);
  const auto at = shape.begin() + axis;
  const kernels::Transpose call{element_count({shape.begin(), at}), at[0], at[1],
                                element_count({at + 2, shape.end()})};
  std::swap(at[0], at[1]);
  engine::Ragged ragged = engine::info(x).ragged;
  if (ragged && axis == 1) {
    x.graph().note_reads_padding();
    ragged = {};
  }
  if (call.first == 1 || call.second == 1) {
    return x.graph().compute(std::nullopt, {x}, {.shape = shape, .ragged = ragged},
                             engine::reshape_gradient);
  }
  return x.graph().compute(call, {x}, {.shape = shape, .ragged = ragged},
                           engine::transpose_gradient);
}

Tensor flatten(Tensor x) {
  if (x.shape().size() > 2) x = transpose(reshape(x, {x.size(0), -1, x.size(-1)}), 1);
  return reshape(x, {x.size(0), -1});
}

Tensor join(const std::vector<Tensor>& tensors) {
  engine::require(!tensors.empty(), "join: there is nothing to join");
  Tensor result = tensors.front();
  for (std::size_t i = 1; i < tensors.size(); ++i) result = engine::join_two(result, tensors[i]);
  return result;
}

}  // namespace covey
