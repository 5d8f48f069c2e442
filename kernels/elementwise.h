// Functions of one or two tensors, element by element.
#pragma once

#include "kernels/view.h"

namespace covey::kernels {

enum class UnaryOp : std::uint8_t {
  relu,  ///< x < 0 ? 0 : x, which lets a NaN through.
  sigmoid,
  negate,
};

enum class BinaryOp : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  maximum,           ///< NaN if either is.
  at_least,          ///< a >= b ? 1 : 0
  relu_gradient,     ///< a > 0 ? b : 0, for the output a and its gradient b.
  sigmoid_gradient,  ///< a (1 - a) b, likewise.
};

/// y = op(x).
struct Unary {
  static constexpr const char* name = "unary";

  UnaryOp op{};
  Index count = 0;
  In<float> x{};
  Out<float> y{};

  auto operands() { return std::tie(x, y); }
  Index flops() const { return count; }
  bool operator==(const Unary&) const = default;
};

/// y = op(a, b).
struct Binary {
  static constexpr const char* name = "binary";

  BinaryOp op{};
  Index count = 0;
  In<float> a{};
  In<float> b{};
  Out<float> y{};

  auto operands() { return std::tie(a, b, y); }
  Index flops() const { return count; }
  bool operator==(const Binary&) const = default;
};

/// y = gate > 0 ? x : slope * x. It is the leaky ReLU when x is its own gate, and that ReLU's
/// gradient for the gate of its output.
struct Leak {
  static constexpr const char* name = "leak";

  Index count = 0;
  In<float> x{};
  In<float> gate{};   ///< It may be x.
  In<float> slope{};  ///< [1], not negative.
  Out<float> y{};

  auto operands() { return std::tie(x, gate, slope, y); }
  Index flops() const { return count; }
  bool operator==(const Leak&) const = default;
};

}  // namespace covey::kernels
