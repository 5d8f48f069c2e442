// The ops that layers, tasks and fusions use, beside the public ones of covey/tensor.h.
#pragma once

#include <covey/error.h>
#include <covey/tensor.h>
#include <fmt/core.h>

#include "engine/graph/graph.h"

namespace covey::engine {

/// Refuses what an op was given unless `holds`.
template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

inline Index least(Size2 size) { return std::min(size.height, size.width); }
inline std::string in_words(Size2 size) { return fmt::format("{}x{}", size.height, size.width); }

/// Any element-wise kernel, on equal shapes.
Tensor binary(kernels::BinaryOp op, Tensor a, Tensor b);
/// The lengths that two tensors of the same rows and positions have together.
Ragged common_lengths(const char* op, Tensor a, Tensor b);

/// Repeats `x` along the leading axes of `shape`, whose tail is x's own.
Tensor broadcast(Tensor x, const Shape& shape);

/// One number.
Tensor mean_of_all(Tensor x);

struct DenseOptions {
  Index groups = 1;
  bool relu = false;
};

/// `weight` is [inputs / groups, outputs]; `bias` is [outputs] or null.
Tensor dense(Tensor x, Tensor weight, Tensor bias, const DenseOptions& options = {});

struct ConvOptions {
  Index stride = 1;
  Index padding = 0;
  float fill = 0;
  Index dilation = 1;
  Index groups = 1;
};

/// `weight` is [kernel, inputs / groups, outputs]; `bias` is [outputs] or null.
Tensor conv1d(Tensor x, Tensor weight, Tensor bias, const ConvOptions& options = {});

struct Conv2dOptions {
  Size2 stride = 1;
  Size2 padding = 0;
  Size2 dilation = 1;
  Index groups = 1;
};

/// `weight` is [height, width, inputs / groups, outputs]; `bias` is [outputs] or null.
Tensor conv2d(Tensor x, Tensor weight, Tensor bias, const Conv2dOptions& options = {});

/// gate > 0 ? x : slope * x, which has no gradient.
Tensor leak(Tensor x, Tensor gate, Tensor slope);

/// A batch norm's tensors, each [channels].
struct NormTensors {
  Tensor scale;
  Tensor shift;
  Tensor running_mean;
  Tensor running_variance;
};

/// In a graph for training it normalises by the batch, and moves the running statistics on.
Tensor batch_norm(Tensor x, const NormTensors& tensors, double momentum, float epsilon);

/// [batch, positions] bases to [batch, positions, 4].
Tensor one_hot(Tensor bases);

/// The maximum over positions of a convolution of one_hot(bases), or of its other strand.
Tensor motif_scan(const kernels::ScanShape& shape, Tensor bases, Tensor weight, Tensor bias);

/// Zeros with probability `rate`, and otherwise 1 / (1 - rate). Each step and stream has its own.
Tensor dropout_mask(const Shape& shape, Tensor rate, std::uint32_t stream);

/// x plus normal noise. Each step and stream has its own.
Tensor add_noise(Tensor x, Tensor deviation, std::uint32_t stream);

/// The name of a detector's statistic [2, anchors], and of its value in the graph.
inline constexpr const char* kAnchors = "anchors";

/// Given one window, these two move a batch's images and their [batch, slots, BoxField::count]
/// boxes alike. `normal` is [2, channels].
Tensor jitter_images(Tensor x, const kernels::JitterWindow& window, Tensor normal);
Tensor jitter_boxes(Tensor boxes, const kernels::JitterWindow& window);

/// What each prediction of [batch, height, width, anchors, 5 + classes] should be. No gradient
/// flows through it.
Tensor region_targets(Tensor output, Tensor boxes, Tensor anchors, Tensor prior_steps);
Tensor region_loss(Tensor output, Tensor targets);

/// The row numbers of this step's batch, from the member's part of the table `list`.
Tensor batch_rows(const kernels::BatchOrder& order, Tensor list);
/// [batch, row_shape...] from a table of reals.
Tensor gather_rows(Tensor rows, Tensor table, const Shape& row_shape);
/// [batch, positions] bases, with their lengths.
Tensor gather_bases(Tensor rows, Tensor ranges, Tensor table, Index positions);
/// [batch, lines, positions, channels] from the tables `first_table`, of ranges, and the next, of
/// bytes. `normal` is [2, channels] or null.
Tensor gather_images(Tensor rows, Index first_table, const kernels::ImageWindow& window,
                     Index channels, Tensor normal = {});
/// Keeps `x` among the member's results, which have room for `steps` steps.
void store_step(Tensor x, Index steps);
/// Ends the step. `loss` may be null.
void advance(Graph& graph, Tensor loss);

}  // namespace covey::engine
