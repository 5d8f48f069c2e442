// The logistic, the softmax and the squared loss.
#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey {
namespace {

using kernels::LossKind;

void loss_gradient(engine::Backward& node) {
  const auto& args = node.args<kernels::Loss>();
  const Tensor output = node.input(0);
  const Tensor target = node.input(1);
  node.add(0, kernels::LossGradient{args.kind, args.count}, {output, target, node.dy()});
  if (!node.wants(1)) return;
  if (args.kind == LossKind::squared) {
    node.add(1, kernels::LossGradient{args.kind, args.count}, {target, output, node.dy()});
  } else {
    node.add(1, output * (reshape(node.dy(), {}) / static_cast<double>(-args.count)));
  }
}

void softmax_gradient(engine::Backward& node) {
  node.add(0, kernels::SoftmaxLossGradient{node.args<kernels::SoftmaxLoss>().shape},
           {node.input(0), node.input(1), node.dy()});
}

Tensor loss(const char* name, LossKind kind, Tensor output, Tensor target) {
  engine::require(output.shape() == target.shape(), "{}: the output is {} but the target is {}",
                  name, to_string(output.shape()), to_string(target.shape()));
  return output.graph().compute(kernels::Loss{kind, element_count(output.shape())},
                                {output, target}, {}, loss_gradient);
}

}  // namespace

Tensor logistic_loss(Tensor output, Tensor label) {
  return loss("logistic_loss", LossKind::logistic, output, label);
}

Tensor softmax_loss(Tensor logits, Tensor label) {
  const Shape shape = logits.shape();
  engine::require((shape.size() == 2 || shape.size() == 3) && label.shape() == Shape{shape[0]},
                  "softmax_loss: the logits are {} and the labels {}, but must be [batch, classes] "
                  "or [batch, votes, classes], and [batch]",
                  to_string(shape), to_string(label.shape()));
  const kernels::SoftmaxLoss call{{shape[0], shape.size() == 3 ? shape[1] : 1, shape.back()}};
  return logits.graph().compute(call, {logits, label}, {}, softmax_gradient);
}

Tensor squared_loss(Tensor output, Tensor target) {
  return loss("squared_loss", LossKind::squared, output, target);
}

}  // namespace covey
