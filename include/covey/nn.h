// Layers: ops together with the parameters that they own.
#pragma once

#include <covey/scope.h>
#include <covey/tensor.h>

#include <cstdint>
#include <optional>

namespace covey::nn {

// A layer's `init` and `l1` apply to its weight. By default weight and bias start uniform within
// 1 / sqrt(inputs per output), as in PyTorch; with any other `init` the bias starts at 0.

struct Dense {
  std::int64_t units = 0;
  std::int64_t groups = 1;  ///< Blocks on the diagonal: each maps its own inputs to its own units.
  bool bias = true;
  Init init{};
  double l1 = 0;
};

/// Maps the last axis to `units`.
Tensor dense(const Scope& scope, Tensor x, const Dense& options);
Tensor dense(const Scope& scope, Tensor x, std::int64_t units);

struct Conv1d {
  std::int64_t channels = 0;
  std::int64_t kernel = 0;
  std::int64_t stride = 1;
  std::int64_t padding = 0;  ///< Positions added on each side of each row.
  float fill = 0;            ///< What they hold. For one-hot bases, 0.25 is an N.
  std::int64_t dilation = 1;
  std::int64_t groups = 1;
  bool bias = true;
  Init init{};
  double l1 = 0;
};

/// Convolves [batch, positions, channels] along its positions.
Tensor conv1d(const Scope& scope, Tensor x, const Conv1d& options);

struct Conv2d {
  std::int64_t channels = 0;
  Size2 kernel = 3;
  Size2 stride = 1;
  std::optional<Size2> padding{};  ///< Zeros on each side. By default an odd kernel keeps the size.
  Size2 dilation = 1;
  std::int64_t groups = 1;
  bool bias = true;
  Init init{};
  double l1 = 0;
};

/// Convolves [batch, height, width, channels].
Tensor conv2d(const Scope& scope, Tensor x, const Conv2d& options);

struct BatchNorm {
  double momentum = 0.1;  ///< The share of each batch in the running statistics.
  float epsilon = 1e-5F;
  Init init = Init::constant(1);  ///< Of the weight. The bias starts at 0.
};

/// Normalises each channel: in training by the member's own batch, and otherwise by running_mean
/// and running_var. In a batch of sequences, the padding counts toward the statistics.
Tensor batch_norm(const Scope& scope, Tensor x, const BatchNorm& options = {});

/// A detector's last layer: a 1x1 convolution from [batch, height, width, channels] to [batch,
/// height, width, anchors, 5 + classes]. The five are YOLOv2's x, y, width, height and objectness.
/// It also gives the network the tensor "anchors", [anchors, 2]: widths and heights in cells, which
/// are estimated from the training boxes and are not trained.
Tensor boxes(const Scope& scope, Tensor x, std::int64_t anchors);

/// In training, adds normal noise.
Tensor noise(const Scope& scope, Tensor x, double deviation);

/// In training, zeroes each element with probability `rate` and scales the rest by 1 / (1 - rate).
Tensor dropout(const Scope& scope, Tensor x, double rate);

}  // namespace covey::nn
