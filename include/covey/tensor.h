// Tensors and the ops on them. An op computes nothing: it records itself in the tensor's graph.
//
// A model is written for one member. Its tensors are [batch, channels], [batch, positions,
// channels] or [batch, height, width, channels]; the engine adds the member axis. Rows of a batch
// of sequences have their own lengths, which the ops keep track of. An op that is given shapes it
// cannot take throws InputError.
#pragma once

#include <covey/shape.h>

#include <cstdint>
#include <vector>

namespace covey {

namespace engine {
class Graph;
}

/// A handle on one value of a graph. It is valid during the call of the model that received it.
class Tensor {
 public:
  Tensor() = default;
  Tensor(engine::Graph& graph, int id) : graph_(&graph), id_(id) {}  ///< For covey's own use.

  explicit operator bool() const { return graph_ != nullptr; }
  Shape shape() const;
  /// The size of one axis; -1 is the last.
  std::int64_t size(int axis) const;

  engine::Graph& graph() const;   ///< For covey's own use.
  int id() const { return id_; }  ///< For covey's own use.

 private:
  engine::Graph* graph_ = nullptr;
  int id_ = -1;
};

// Element-wise arithmetic. The shapes are equal, or one is the tail of the other and is repeated.
// A plain number may differ from member to member without splitting their pack.
Tensor operator+(Tensor a, Tensor b);
Tensor operator-(Tensor a, Tensor b);
Tensor operator*(Tensor a, Tensor b);
Tensor operator/(Tensor a, Tensor b);
Tensor operator+(Tensor a, double b);
Tensor operator-(Tensor a, double b);
Tensor operator*(Tensor a, double b);
Tensor operator/(Tensor a, double b);
Tensor operator+(double a, Tensor b);
Tensor operator-(double a, Tensor b);
Tensor operator*(double a, Tensor b);
Tensor operator/(double a, Tensor b);
Tensor operator-(Tensor x);

/// The larger of each pair, which alone receives the gradient. A tie goes to `a`.
Tensor maximum(Tensor a, Tensor b);
Tensor relu(Tensor x);
/// What is below 0 is multiplied by `slope`, which may not be negative.
Tensor leaky_relu(Tensor x, double slope);
Tensor sigmoid(Tensor x);

/// One number for both axes of an image, or one for each.
struct Size2 {
  std::int64_t height;
  std::int64_t width;

  constexpr Size2(std::int64_t both) : height(both), width(both) {}
  constexpr Size2(std::int64_t down, std::int64_t across) : height(down), width(across) {}
};

/// Windows on an image or, with `width` alone counting and no padding, along a sequence. What is
/// left over at the end is dropped.
struct Pool {
  Size2 kernel = 2;
  Size2 stride = 0;   ///< 0 is the kernel's size.
  Size2 padding = 0;  ///< At most half the kernel. It never wins, and counts as 0 in a mean.
};

Tensor max_pool(Tensor x, const Pool& options = {});
Tensor mean_pool(Tensor x, const Pool& options = {});

/// Global pooling: an image, or a sequence over its own length, to [batch, channels]. A row with no
/// positions gives 0.
Tensor max_over_positions(Tensor x);
Tensor mean_over_positions(Tensor x);

/// The same elements in another shape. One size may be -1, and is then worked out.
Tensor reshape(Tensor x, Shape shape);
/// Swaps `axis` with the one after it.
Tensor transpose(Tensor x, int axis);
/// To [batch, features], a channel at a time, which is the order that PyTorch's weights expect.
Tensor flatten(Tensor x);
/// Side by side along the last axis.
Tensor join(const std::vector<Tensor>& tensors);
/// The other strand of [batch, positions, 4], whose channels are A, C, G and T.
Tensor reverse_complement(Tensor x);

/// The mean logistic loss of raw outputs against labels of 0 or 1.
Tensor logistic_loss(Tensor output, Tensor label);
/// The mean cross-entropy of [batch, classes] logits against [batch] class numbers. For [batch,
/// votes, classes], the sum of each vote's.
Tensor softmax_loss(Tensor logits, Tensor label);
/// The mean squared error.
Tensor squared_loss(Tensor output, Tensor target);

}  // namespace covey
