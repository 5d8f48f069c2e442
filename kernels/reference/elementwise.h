// The reference functions of single elements.
#pragma once

#include <cmath>

#include "kernels/elementwise.h"

namespace covey::kernels::reference {

template <class Real>
Real sigmoid(Real x) {
  return 1 / (1 + std::exp(-x));
}

template <class Real>
Real evaluate(UnaryOp op, Real x) {
  switch (op) {
    case UnaryOp::relu:
      return x < 0 ? 0 : x;
    case UnaryOp::sigmoid:
      return sigmoid(x);
    case UnaryOp::negate:
      return -x;
  }
  return NAN;
}

template <class Real>
Real evaluate(BinaryOp op, Real a, Real b) {
  switch (op) {
    case BinaryOp::add:
      return a + b;
    case BinaryOp::subtract:
      return a - b;
    case BinaryOp::multiply:
      return a * b;
    case BinaryOp::divide:
      return a / b;
    case BinaryOp::maximum:
      return a >= b || std::isnan(a) ? a : b;
    case BinaryOp::at_least:
      return a >= b ? 1 : 0;
    case BinaryOp::relu_gradient:
      return a > 0 ? b : 0;
    case BinaryOp::sigmoid_gradient:
      return a * (1 - a) * b;
  }
  return NAN;
}

template <class Real>
void compute(const Unary& args) {
  for (Index i = 0; i < args.count; ++i) {
    args.y.as<Real>()[i] = evaluate(args.op, args.x.as<Real>()[i]);
  }
}

template <class Real>
void compute(const Binary& args) {
  for (Index i = 0; i < args.count; ++i) {
    args.y.as<Real>()[i] = evaluate(args.op, args.a.as<Real>()[i], args.b.as<Real>()[i]);
  }
}

template <class Real>
void compute(const Leak& args) {
  for (Index i = 0; i < args.count; ++i) {
    const Real x = args.x.as<Real>()[i];
    args.y.as<Real>()[i] = args.gate.as<Real>()[i] > 0 ? x : *args.slope.as<Real>() * x;
  }
}

}  // namespace covey::kernels::reference
