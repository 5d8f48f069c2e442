// The maximum and the mean over positions.
#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey {
namespace {

using engine::Backward;

kernels::PoolShape pool_shape(const char* op, Tensor x) {
  const bool is_image = x.shape().size() == 4 && !engine::info(x).ragged;
  engine::require(is_image || x.shape().size() == 3,
                  "{}: the input must be [batch, positions, channels] or [batch, height, width, "
                  "channels], not {}",
                  op, to_string(x.shape()));
  return {x.size(0), x.size(1) * (is_image ? x.size(2) : 1), x.size(-1),
          engine::info(x).ragged.extent};
}

void max_positions_gradient(Backward& node) {
  node.add(0, kernels::MaxPositionsGradient{node.args<kernels::MaxPositions>().shape},
           {node.dy(), node.output(1)});
}

void mean_positions_gradient(Backward& node) {
  node.add(0, kernels::MeanPositionsGradient{node.args<kernels::MeanPositions>().shape},
           {node.dy(), node.input(1)});
}

}  // namespace

Tensor max_over_positions(Tensor x) {
  const kernels::PoolShape shape = pool_shape("max_over_positions", x);
  engine::Graph& graph = x.graph();
  const Tensor y = graph.value({{shape.rows, shape.channels}});
  const Tensor where = graph.value({y.shape(), engine::Type::of<std::int32_t>()});
  graph.record(kernels::MaxPositions{shape}, {x, engine::lengths_of(x)}, {y, where},
               max_positions_gradient);
  return y;
}

Tensor mean_over_positions(Tensor x) {
  const kernels::PoolShape shape = pool_shape("mean_over_positions", x);
  return x.graph().compute(kernels::MeanPositions{shape}, {x, engine::lengths_of(x)},
                           {{shape.rows, shape.channels}}, mean_positions_gradient);
}

}  // namespace covey
