// Batch normalisation.
#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

/// It also covers the way through the batch's mean and variance, which have no gradient of their
/// own.
void batch_norm_gradient(Backward& node) {
  Graph& graph = node.graph();
  const auto gradient_of = [&](int input) {
    return node.input(input) ? graph.value({node.input(input).shape()}) : Tensor();
  };
  std::vector<Tensor> inputs{node.dy()};
  for (int input = 0; input < 7; ++input) inputs.push_back(node.input(input));
  const std::vector<Tensor> outputs{gradient_of(0), gradient_of(3), gradient_of(4), gradient_of(5)};
  graph.record(kernels::BatchNormGradient{node.args<kernels::BatchNorm>().shape}, inputs, outputs);
  node.add(0, outputs[0]);
  node.add(3, outputs[1]);
  node.add(4, outputs[2]);
  node.add(5, outputs[3]);
}

}  // namespace

Tensor batch_norm(Tensor x, const NormTensors& tensors, double momentum, float epsilon) {
  Graph& graph = x.graph();
  kernels::NormShape shape{.rows = x.size(0), .channels = x.size(-1), .epsilon = epsilon};
  if (x.shape().size() > 2) shape.positions = x.size(-2);
  shape.lines = element_count(x.shape()) / (shape.rows * shape.positions * shape.channels);

  Tensor mean = tensors.running_mean;
  Tensor variance = tensors.running_variance;
  if (graph.mode() == Mode::training) {
    mean = graph.value({{shape.channels}});
    variance = graph.value({{shape.channels}});
    graph.record(kernels::Moments{shape.samples(), shape.channels}, {x}, {mean, variance});
    graph.record(kernels::TrackMoments{shape.samples(), shape.channels},
                 {mean, variance, graph.scalar(momentum)},
                 {tensors.running_mean, tensors.running_variance});
  }
  return graph.compute(kernels::BatchNorm{shape},
                       {x, mean, variance, tensors.scale, tensors.shift, {}, {}}, like(x),
                       batch_norm_gradient);
}

}  // namespace covey::engine
