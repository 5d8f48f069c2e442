// Functions of one or two tensors, a vector at a time.
#include "kernels/cpu/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {
namespace {

template <UnaryOp Op>
HWY_INLINE Vector apply(Vector x) {
  if constexpr (Op == UnaryOp::relu) return relu(x);
  if constexpr (Op == UnaryOp::sigmoid) return sigmoid(x);
  if constexpr (Op == UnaryOp::negate) return hn::Neg(x);
}

template <BinaryOp Op>
HWY_INLINE Vector apply(Vector a, Vector b) {
  if constexpr (Op == BinaryOp::add) return hn::Add(a, b);
  if constexpr (Op == BinaryOp::subtract) return hn::Sub(a, b);
  if constexpr (Op == BinaryOp::multiply) return hn::Mul(a, b);
  if constexpr (Op == BinaryOp::divide) return hn::Div(a, b);
  if constexpr (Op == BinaryOp::maximum)
    return hn::IfThenElse(hn::Or(hn::Ge(a, b), hn::IsNaN(a)), a, b);
  if constexpr (Op == BinaryOp::at_least) return hn::IfThenElseZero(hn::Ge(a, b), splat(1));
  if constexpr (Op == BinaryOp::relu_gradient) return hn::IfThenElseZero(hn::Gt(a, zero()), b);
  if constexpr (Op == BinaryOp::sigmoid_gradient)
    return hn::Mul(hn::Mul(a, hn::Sub(splat(1), a)), b);
}

template <UnaryOp Op>
void unary(const Unary& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, kElementsPerTile, args.count);
  const float* x = args.x.data();
  float* y = args.y.data();
  for_each_vector(begin, end, [=](Index i, Index count) HWY_ATTR {
    store(apply<Op>(load(x + i, count)), y + i, count);
  });
}

template <BinaryOp Op>
void binary(const Binary& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, kElementsPerTile, args.count);
  const float* a = args.a.data();
  const float* b = args.b.data();
  float* y = args.y.data();
  for_each_vector(begin, end, [=](Index i, Index count) HWY_ATTR {
    store(apply<Op>(load(a + i, count), load(b + i, count)), y + i, count);
  });
}

void leak(const Leak& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, kElementsPerTile, args.count);
  const Vector slope = splat(*args.slope.data());
  const float* x = args.x.data();
  const float* gate = args.gate.data();
  float* y = args.y.data();
  for_each_vector(begin, end, [=](Index i, Index count) HWY_ATTR {
    const Vector value = load(x + i, count);
    const auto open = hn::Gt(load(gate + i, count), zero());
    store(hn::IfThenElse(open, value, hn::Mul(slope, value)), y + i, count);
  });
}

Kernel choose_unary(const Unary& args) {
  using enum UnaryOp;
  const Index tiles = ceil_div(args.count, kElementsPerTile);
  switch (args.op) {
    case relu:
      return kernel<unary<relu>>(tiles);
    case sigmoid:
      return kernel<unary<sigmoid>>(tiles);
    case negate:
      return kernel<unary<negate>>(tiles);
  }
  return {};
}

Kernel choose_binary(const Binary& args) {
  using enum BinaryOp;
  const Index tiles = ceil_div(args.count, kElementsPerTile);
  switch (args.op) {
    case add:
      return kernel<binary<add>>(tiles);
    case subtract:
      return kernel<binary<subtract>>(tiles);
    case multiply:
      return kernel<binary<multiply>>(tiles);
    case divide:
      return kernel<binary<divide>>(tiles);
    case maximum:
      return kernel<binary<maximum>>(tiles);
    case at_least:
      return kernel<binary<at_least>>(tiles);
    case relu_gradient:
      return kernel<binary<relu_gradient>>(tiles);
    case sigmoid_gradient:
      return kernel<binary<sigmoid_gradient>>(tiles);
  }
  return {};
}

Kernel choose_leak(const Leak& args) {
  return kernel<leak>(ceil_div(args.count, kElementsPerTile));
}

}  // namespace
}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels::cpu {
COVEY_EXPORT(Unary, choose_unary)
COVEY_EXPORT(Binary, choose_binary)
COVEY_EXPORT(Leak, choose_leak)
}  // namespace covey::kernels::cpu
#endif
