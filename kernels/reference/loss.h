// The reference losses and their gradients.
#pragma once

#include <cmath>

#include "kernels/loss.h"
#include "kernels/reference/elementwise.h"

namespace covey::kernels::reference {

template <class Real>
void compute(const Loss& args) {
  Real sum = 0;
  for (Index i = 0; i < args.count; ++i) {
    const Real output = args.output.as<Real>()[i];
    const Real target = args.target.as<Real>()[i];
    if (args.kind == LossKind::logistic) {
      sum += std::max<Real>(output, 0) - target * output + std::log1p(std::exp(-std::abs(output)));
    } else {
      sum += (output - target) * (output - target);
    }
  }
  *args.loss.as<Real>() = sum / static_cast<Real>(args.count);
}

template <class Real>
void compute(const LossGradient& args) {
  const Real scale = *args.dloss.as<Real>() / static_cast<Real>(args.count);
  for (Index i = 0; i < args.count; ++i) {
    const Real output = args.output.as<Real>()[i];
    const Real target = args.target.as<Real>()[i];
    const Real slope =
        args.kind == LossKind::logistic ? sigmoid(output) - target : 2 * (output - target);
    args.doutput.as<Real>()[i] = scale * slope;
  }
}

/// One vote's exponentials, as exp(logit - largest), and their sum.
template <class Real>
struct Softmax {
  Real largest;
  Real sum = 0;

  Softmax(const Real* logits, Index classes)
      : largest(*std::max_element(logits, logits + classes)) {
    for (Index i = 0; i < classes; ++i) sum += std::exp(logits[i] - largest);
  }
};

template <class Real>
void compute(const SoftmaxLoss& args) {
  const SoftmaxShape& shape = args.shape;
  Real sum = 0;
  for (Index vote = 0; vote < shape.rows * shape.votes; ++vote) {
    const Real* logits = args.logits.as<Real>() + vote * shape.classes;
    const Real label = args.labels.as<Real>()[vote / shape.votes];
    const bool known =
        label >= 0 && label < static_cast<Real>(shape.classes) && label == std::floor(label);
    const Softmax<Real> softmax(logits, shape.classes);
    sum +=
        known ? std::log(softmax.sum) + (softmax.largest - logits[static_cast<Index>(label)]) : NAN;
  }
  *args.loss.as<Real>() = sum / static_cast<Real>(shape.rows);
}

template <class Real>
void compute(const SoftmaxLossGradient& args) {
  const SoftmaxShape& shape = args.shape;
  const Real scale = *args.dloss.as<Real>() / static_cast<Real>(shape.rows);
  for (Index vote = 0; vote < shape.rows * shape.votes; ++vote) {
    const Real* logits = args.logits.as<Real>() + vote * shape.classes;
    const Real label = args.labels.as<Real>()[vote / shape.votes];
    const Softmax<Real> softmax(logits, shape.classes);
    for (Index i = 0; i < shape.classes; ++i) {
      const Real probability = std::exp(logits[i] - softmax.largest) / softmax.sum;
      args.dlogits.as<Real>()[vote * shape.classes + i] =
          (probability - (static_cast<Real>(i) == label ? 1 : 0)) * scale;
    }
  }
}

}  // namespace covey::kernels::reference
