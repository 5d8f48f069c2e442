// Jittering images with their boxes, and the region loss.
#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

kernels::RegionShape region_shape(Tensor output) {
  const Shape shape = output.shape();
  require(shape.size() == 5 && shape[4] > kernels::PredictionField::classes,
          "region_loss: the output is {}, but must be [batch, height, width, anchors, 5 + classes]",
          to_string(shape));
  return {shape[0], shape[1], shape[2], shape[3], shape[4] - kernels::PredictionField::classes};
}

Shape shape_of_targets(Tensor output) {
  Shape shape = output.shape();
  shape.back() = kernels::TargetField::count;
  return shape;
}

void region_gradient(Backward& node) {
  node.add(0, kernels::RegionLossGradient{node.args<kernels::RegionLoss>().shape},
           {node.input(0), node.input(1), node.dy()});
}

}  // namespace

Tensor jitter_images(Tensor x, const kernels::JitterWindow& window, Tensor normal) {
  Graph& graph = x.graph();
  return graph.compute(kernels::JitterImages{x.size(0), x.size(-1), window},
                       {x, graph.cursor(), normal}, like(x));
}

Tensor jitter_boxes(Tensor boxes, const kernels::JitterWindow& window) {
  Graph& graph = boxes.graph();
  return graph.compute(kernels::JitterBoxes{boxes.size(0), boxes.size(1), window},
                       {boxes, graph.cursor()}, like(boxes));
}

Tensor region_targets(Tensor output, Tensor boxes, Tensor anchors, Tensor prior_steps) {
  Graph& graph = output.graph();
  const kernels::RegionShape shape = region_shape(output);
  return graph.compute(kernels::RegionTargets{shape, boxes.size(1)},
                       {output, boxes, anchors, graph.cursor(), prior_steps},
                       {shape_of_targets(output)});
}

Tensor region_loss(Tensor output, Tensor targets) {
  const kernels::RegionShape shape = region_shape(output);
  require(targets.shape() == shape_of_targets(output),
          "region_loss: the output is {} but the targets are {}", to_string(output.shape()),
          to_string(targets.shape()));
  return output.graph().compute(kernels::RegionLoss{shape}, {output, targets}, {}, region_gradient);
}

}  // namespace covey::engine
