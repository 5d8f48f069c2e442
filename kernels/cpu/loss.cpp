// Mean losses and their gradients.
#include <cmath>
#include <numeric>

#include "kernels/cpu/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/loss.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector loss_of(LossKind kind, Vector output, Vector target) {
  if (kind == LossKind::squared) {
    const Vector error = hn::Sub(output, target);
    return hn::Mul(error, error);
  }
  const Vector tail = hn::Log1p(kFloats, hn::Exp(kFloats, hn::Neg(hn::Abs(output))));
  return hn::Add(hn::NegMulAdd(target, output, relu(output)), tail);
}

void loss(const Loss& args, Index /*tile*/, std::byte* /*scratch*/) {
  Vector sum = zero();
  for_each_vector(0, args.count, [&](Index i, Index count) HWY_ATTR {
    const Vector each = loss_of(args.kind, load(args.output.data() + i, count),
                                load(args.target.data() + i, count));
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kFloats, count), each));
  });
  *args.loss.data() = sum_of_lanes(sum) / static_cast<float>(args.count);
}

void loss_gradient(const LossGradient& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, kElementsPerTile, args.count);
  const bool squared = args.kind == LossKind::squared;
  const Vector scale =
      splat((squared ? 2.0F : 1.0F) * *args.dloss.data() / static_cast<float>(args.count));
  for_each_vector(begin, end, [&](Index i, Index count) HWY_ATTR {
    const Vector output = load(args.output.data() + i, count);
    const Vector error =
        hn::Sub(squared ? output : sigmoid(output), load(args.target.data() + i, count));
    store(hn::Mul(error, scale), args.doutput.data() + i, count);
  });
}

/// An exponential costs as much as streaming several elements, and a vote takes at least a vector.
Index votes_per_tile(const SoftmaxShape& shape) { return ceil_div(2048, shape.classes + 16); }
Index vote_tiles(const SoftmaxShape& shape) {
  return ceil_div(shape.rows * shape.votes, votes_per_tile(shape));
}

/// The class that a label names, or -1.
Index class_of(float label, Index classes) {
  if (!(label >= 0 && label < static_cast<float>(classes))) return -1;
  const auto whole = static_cast<Index>(label);
  return static_cast<float>(whole) == label ? whole : -1;
}

struct Softmax {
  float largest;
  float sum;  ///< Of exp(logit - largest).
};

/// Keeps the exponentials if it is given a place for them.
Softmax softmax_of(const float* logits, Index classes, float* exponentials) {
  Vector largest = splat(logits[0]);
  for_each_vector(0, classes, [&](Index i, Index count) HWY_ATTR {
    const Vector larger = hn::Max(largest, load(logits + i, count));
    largest = hn::IfThenElse(hn::FirstN(kFloats, count), larger, largest);
  });
  largest = hn::MaxOfLanes(kFloats, largest);
  Vector sum = zero();
  for_each_vector(0, classes, [&](Index i, Index count) HWY_ATTR {
    const Vector below = hn::Sub(load(logits + i, count), largest);
    // Exp loses a NaN.
    const Vector term = hn::IfThenElse(hn::IsNaN(below), below, hn::Exp(kFloats, below));
    if (exponentials != nullptr) store(term, exponentials + i, count);
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kFloats, count), term));
  });
  return {hn::GetLane(largest), sum_of_lanes(sum)};
}

/// Leaves the tile's sum in shared memory.
void sum_cross_entropies(const SoftmaxLoss& args, Index tile, Memory memory) {
  const SoftmaxShape& shape = args.shape;
  const auto [begin, end] = tile_range(tile, votes_per_tile(shape), shape.rows * shape.votes);
  double sum = 0;
  for (Index vote = begin; vote < end; ++vote) {
    const float* logits = args.logits.data() + vote * shape.classes;
    const Index label = class_of(args.labels.data()[vote / shape.votes], shape.classes);
    const Softmax softmax = softmax_of(logits, shape.classes, nullptr);
    sum += label < 0 ? NAN : std::log(softmax.sum) + (softmax.largest - logits[label]);
  }
  reinterpret_cast<double*>(memory.shared)[tile] = sum;
}

void average_cross_entropies(const SoftmaxLoss& args, Index /*tile*/, Memory memory) {
  const auto* sums = reinterpret_cast<const double*>(memory.shared);
  const double total = std::accumulate(sums, sums + vote_tiles(args.shape), 0.0);
  *args.loss.data() = static_cast<float>(total / static_cast<double>(args.shape.rows));
}

void softmax_loss_gradient(const SoftmaxLossGradient& args, Index tile, std::byte* /*scratch*/) {
  const SoftmaxShape& shape = args.shape;
  const auto [begin, end] = tile_range(tile, votes_per_tile(shape), shape.rows * shape.votes);
  const float scale = *args.dloss.data() / static_cast<float>(shape.rows);
  for (Index vote = begin; vote < end; ++vote) {
    float* dlogits = args.dlogits.data() + vote * shape.classes;
    const Softmax softmax =
        softmax_of(args.logits.data() + vote * shape.classes, shape.classes, dlogits);
    const Vector share = splat(scale / softmax.sum);
    for_each_vector(0, shape.classes, [=](Index i, Index count) HWY_ATTR {
      store(hn::Mul(load(dlogits + i, count), share), dlogits + i, count);
    });
    const Index label = class_of(args.labels.data()[vote / shape.votes], shape.classes);
    if (label >= 0) dlogits[label] -= scale;
  }
}

Kernel choose_loss(const Loss& /*args*/) { return kernel<loss>(); }
Kernel choose_loss_gradient(const LossGradient& args) {
  return kernel<loss_gradient>(ceil_div(args.count, kElementsPerTile));
}
Kernel choose_softmax_loss(const SoftmaxLoss& args) {
  const Index tiles = vote_tiles(args.shape);
  return {{pass<sum_cross_entropies>(tiles), pass<average_cross_entropies>()},
          0,
          tiles * Index{sizeof(double)}};
}
Kernel choose_softmax_loss_gradient(const SoftmaxLossGradient& args) {
  return kernel<softmax_loss_gradient>(vote_tiles(args.shape));
}

}  // namespace
}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels::cpu {
COVEY_EXPORT(Loss, choose_loss)
COVEY_EXPORT(LossGradient, choose_loss_gradient)
COVEY_EXPORT(SoftmaxLoss, choose_softmax_loss)
COVEY_EXPORT(SoftmaxLossGradient, choose_softmax_loss_gradient)
}  // namespace covey::kernels::cpu
#endif
