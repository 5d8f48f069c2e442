// Mean losses and their gradients.
#pragma once

#include "kernels/view.h"

namespace covey::kernels {

enum class LossKind : std::uint8_t {
  logistic,  ///< log(1 + exp(output)) - target * output, without overflow.
  squared,   ///< (output - target)^2
};

/// The mean over all elements.
struct Loss {
  static constexpr const char* name = "loss";

  LossKind kind{};
  Index count = 0;
  In<float> output{};
  In<float> target{};
  Out<float> loss{};  ///< [1]

  auto operands() { return std::tie(output, target, loss); }
  Index flops() const { return 3 * count; }
  bool operator==(const Loss&) const = default;
};

/// The gradient with respect to the output.
struct LossGradient {
  static constexpr const char* name = "loss_gradient";

  LossKind kind{};
  Index count = 0;
  In<float> output{};
  In<float> target{};
  In<float> dloss{};  ///< [1]
  Out<float> doutput{};

  auto operands() { return std::tie(output, target, dloss, doutput); }
  Index flops() const { return 3 * count; }
  bool operator==(const LossGradient&) const = default;
};

/// Each row has a label, and gives one or more votes: lists of logits that are judged separately.
struct SoftmaxShape {
  Index rows = 0;
  Index votes = 1;
  Index classes = 0;

  constexpr Index count() const { return rows * votes * classes; }
  bool operator==(const SoftmaxShape&) const = default;
};

/// The cross-entropy, log(sum(exp(logits))) - logits[label], without overflow. It is summed over a
/// row's votes, so that each learns as it would alone, and averaged over the rows.
struct SoftmaxLoss {
  static constexpr const char* name = "softmax_loss";

  SoftmaxShape shape{};
  In<float> logits{};  ///< [rows, votes, classes]
  In<float> labels{};  ///< [rows]. One that is no class's number gives NaN, and reads nothing.
  Out<float> loss{};   ///< [1]

  auto operands() { return std::tie(logits, labels, loss); }
  Index flops() const { return 4 * shape.count(); }
  bool operator==(const SoftmaxLoss&) const = default;
};

/// dlogits = (softmax(logits) - (class == label)) * dloss / rows.
struct SoftmaxLossGradient {
  static constexpr const char* name = "softmax_loss_gradient";

  SoftmaxShape shape{};
  In<float> logits{};
  In<float> labels{};
  In<float> dloss{};  ///< [1]
  Out<float> dlogits{};

  auto operands() { return std::tie(logits, labels, dloss, dlogits); }
  Index flops() const { return 6 * shape.count(); }
  bool operator==(const SoftmaxLossGradient&) const = default;
};

}  // namespace covey::kernels
