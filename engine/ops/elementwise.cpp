// Element-wise arithmetic and activations.
#include <algorithm>

#include "engine/graph/autograd.h"
#include "engine/ops/ops.h"

namespace covey {
namespace engine {
namespace {

using kernels::BinaryOp;
using kernels::UnaryOp;

void unary_gradient(Backward& node) {
  switch (node.args<kernels::Unary>().op) {
    case UnaryOp::relu:
      return node.add(0, binary(BinaryOp::relu_gradient, node.output(), node.dy()));
    case UnaryOp::sigmoid:
      return node.add(0, binary(BinaryOp::sigmoid_gradient, node.output(), node.dy()));
    case UnaryOp::negate:
      return node.add(0, -node.dy());
  }
}

Tensor unary(UnaryOp op, Tensor x) {
  return x.graph().compute(kernels::Unary{op, element_count(x.shape())}, {x}, like(x),
                           unary_gradient);
}

void binary_gradient(Backward& node) {
  const Tensor a = node.input(0);
  const Tensor b = node.input(1);
  const Tensor dy = node.dy();
  switch (node.args<kernels::Binary>().op) {
    case BinaryOp::add:
      node.add(0, dy);
      return node.add(1, dy);
    case BinaryOp::subtract:
      node.add(0, dy);
      return node.add(1, -dy);
    case BinaryOp::multiply:
      node.add(0, dy * b);
      return node.add(1, dy * a);
    case BinaryOp::divide: {
      const Tensor da = dy / b;
      node.add(0, da);
      return node.add(1, -(da * node.output()));
    }
    case BinaryOp::maximum: {
      const Tensor da = dy * binary(BinaryOp::at_least, a, b);
      node.add(0, da);
      return node.add(1, dy - da);
    }
    default:
      throw Error("gradients of gradients are not supported");
  }
}

bool is_tail(const Shape& tail, const Shape& whole) {
  return tail.size() <= whole.size() && std::equal(tail.rbegin(), tail.rend(), whole.rbegin());
}

Tensor arithmetic(const char* name, BinaryOp op, Tensor a, Tensor b) {
  const Shape shape = is_tail(a.shape(), b.shape()) ? b.shape() : a.shape();
  require(is_tail(b.shape(), shape),
          "{}: the shapes {} and {} differ, and neither is the other's tail", name,
          to_string(a.shape()), to_string(b.shape()));
  // A value for each position ties the model to the padded length, as a reshape does.
  if (std::min(a.shape().size(), b.shape().size()) + 1 == shape.size() &&
      common_lengths(name, a, b)) {
    a.graph().note_reads_padding();
  }
  a = broadcast(a, shape);
  return binary(op, a, broadcast(b, shape));
}

}  // namespace

Ragged common_lengths(const char* op, Tensor a, Tensor b) {
  const Ragged first = info(a).ragged;
  const Ragged second = info(b).ragged;
  require(!first || !second || first == second,
          "{}: the rows of {} and {} have different lengths, though they are padded alike", op,
          to_string(a.shape()), to_string(b.shape()));
  return first ? first : second;
}

Tensor binary(BinaryOp op, Tensor a, Tensor b) {
  return a.graph().compute(kernels::Binary{op, element_count(a.shape())}, {a, b},
                           {.shape = a.shape(), .ragged = common_lengths("arithmetic", a, b)},
                           binary_gradient);
}

Tensor leak(Tensor x, Tensor gate, Tensor slope) {
  return x.graph().compute(kernels::Leak{element_count(x.shape())}, {x, gate, slope}, like(x));
}

}  // namespace engine

using engine::arithmetic;
using kernels::BinaryOp;

Tensor operator+(Tensor a, Tensor b) { return arithmetic("add", BinaryOp::add, a, b); }
Tensor operator-(Tensor a, Tensor b) { return arithmetic("subtract", BinaryOp::subtract, a, b); }
Tensor operator*(Tensor a, Tensor b) { return arithmetic("multiply", BinaryOp::multiply, a, b); }
Tensor operator/(Tensor a, Tensor b) { return arithmetic("divide", BinaryOp::divide, a, b); }
Tensor maximum(Tensor a, Tensor b) { return arithmetic("maximum", BinaryOp::maximum, a, b); }

Tensor operator+(Tensor a, double b) { return a + a.graph().scalar(b); }
Tensor operator-(Tensor a, double b) { return a - a.graph().scalar(b); }
Tensor operator*(Tensor a, double b) { return a * a.graph().scalar(b); }
Tensor operator/(Tensor a, double b) { return a / a.graph().scalar(b); }
Tensor operator+(double a, Tensor b) { return b.graph().scalar(a) + b; }
Tensor operator-(double a, Tensor b) { return b.graph().scalar(a) - b; }
Tensor operator*(double a, Tensor b) { return b.graph().scalar(a) * b; }
Tensor operator/(double a, Tensor b) { return b.graph().scalar(a) / b; }

Tensor operator-(Tensor x) { return engine::unary(kernels::UnaryOp::negate, x); }
Tensor relu(Tensor x) { return engine::unary(kernels::UnaryOp::relu, x); }
Tensor sigmoid(Tensor x) { return engine::unary(kernels::UnaryOp::sigmoid, x); }

Tensor leaky_relu(Tensor x, double slope) {
  engine::require(slope >= 0, "leaky_relu: the slope is {}, but cannot be negative", slope);
  engine::Graph& graph = x.graph();
  return graph.compute(kernels::Leak{element_count(x.shape())}, {x, x, graph.scalar(slope)},
                       engine::like(x), [](engine::Backward& node) {
                         node.add(0, engine::leak(node.dy(), node.output(), node.input(2)));
                       });
}

}  // namespace covey
