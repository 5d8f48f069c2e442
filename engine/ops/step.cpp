// Ops that depend on a member's step: its batch, its noise, its results and the step's end.
#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey::engine {

Tensor batch_rows(const kernels::BatchOrder& order, Tensor list) {
  Graph& graph = list.graph();
  return graph.compute(kernels::BatchRows{order}, {graph.cursor(), list},
                       {{order.batch}, Type::of<std::int32_t>()});
}

Tensor gather_rows(Tensor rows, Tensor table, const Shape& row_shape) {
  Shape shape = rows.shape();
  shape.insert(shape.end(), row_shape.begin(), row_shape.end());
  return rows.graph().compute(kernels::GatherRows{rows.size(0), element_count(row_shape)},
                              {rows, table}, {shape});
}

Tensor gather_bases(Tensor rows, Tensor ranges, Tensor table, Index positions) {
  Graph& graph = rows.graph();
  const Index batch = rows.size(0);
  const Tensor lengths = graph.value({{batch}, Type::of<std::int32_t>()});
  const Tensor bases = graph.value({{batch, positions}, Type::of<std::uint8_t>(), {lengths.id()}});
  graph.record(kernels::GatherBases{batch, positions}, {rows, ranges, table}, {bases, lengths});
  return bases;
}

Tensor gather_images(Tensor rows, Index first_table, const kernels::ImageWindow& window,
                     Index channels, Tensor normal) {
  Graph& graph = rows.graph();
  const Index batch = rows.size(0);
  return graph.compute(
      kernels::GatherImages{batch, channels, window},
      {rows, graph.table(first_table), graph.table(first_table + 1), graph.cursor(), normal},
      {{batch, window.lines, window.positions, channels}});
}

Tensor add_noise(Tensor x, Tensor deviation, std::uint32_t stream) {
  Graph& graph = x.graph();
  return graph.compute(kernels::AddNoise{element_count(x.shape()), stream},
                       {x, graph.cursor(), deviation}, like(x),
                       [](Backward& node) { node.add(0, node.dy()); });
}

Tensor dropout_mask(const Shape& shape, Tensor rate, std::uint32_t stream) {
  Graph& graph = rate.graph();
  return graph.compute(kernels::DropoutMask{element_count(shape), stream}, {graph.cursor(), rate},
                       {shape});
}

void store_step(Tensor x, Index steps) {
  Graph& graph = x.graph();
  const Index count = element_count(x.shape());
  graph.compute(kernels::StoreStep{count}, {graph.cursor(), x},
                {.shape = {steps, count}, .storage = Storage::results});
}

void advance(Graph& graph, Tensor loss) {
  graph.record(kernels::Advance{}, {loss}, {graph.cursor()});
}

}  // namespace covey::engine
