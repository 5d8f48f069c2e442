// Batch normalisation, with the residual sum, the ReLU and the max pool that tend to follow it.
#pragma once

#include "kernels/view.h"

namespace covey::kernels {

/// Each column's mean, and the mean of its squared deviations. The variance is never negative, and
/// keeps its accuracy when the mean is a thousand times the deviation.
struct Moments {
  static constexpr const char* name = "moments";

  Index rows = 0;
  Index channels = 0;
  In<float> x{};          ///< [rows, channels]
  Out<float> mean{};      ///< [channels]
  Out<float> variance{};  ///< [channels]

  auto operands() { return std::tie(x, mean, variance); }
  Index flops() const { return 3 * rows * channels; }
  bool operator==(const Moments&) const = default;
};

/// running += momentum * (batch's - running), as in PyTorch: the batch's variance is first
/// multiplied by samples / (samples - 1), unless there is one sample.
struct TrackMoments {
  static constexpr const char* name = "track_moments";

  Index samples = 0;
  Index channels = 0;
  In<float> mean{};
  In<float> variance{};
  In<float> momentum{};  ///< [1]
  InOut<float> running_mean{};
  InOut<float> running_variance{};

  auto operands() { return std::tie(mean, variance, momentum, running_mean, running_variance); }
  Index flops() const { return 6 * channels; }
  bool operator==(const TrackMoments&) const = default;
};

/// For each element, z = (x - mean) / sqrt(variance + epsilon) * scale + shift + residual.
///
/// Windows of pool_lines x pool that lie side by side each pass on their largest z. What is left
/// over at the end of an axis is dropped. A tie goes to the first, line by line, and a NaN wins.
/// With `relu`, a z below 0 then becomes 0, or slope * z if there is a slope.
struct NormShape {
  Index rows = 0;
  Index lines = 1;
  Index positions = 1;
  Index channels = 0;
  float epsilon = 1e-5F;
  bool relu = false;
  Index pool_lines = 1;
  Index pool = 1;

  constexpr bool pools() const { return pool_lines * pool > 1; }
  constexpr Index out_lines() const { return lines / pool_lines; }
  constexpr Index out_positions() const { return positions / pool; }
  /// The inputs and the outputs of one channel.
  constexpr Index samples() const { return rows * lines * positions; }
  constexpr Index out_samples() const { return rows * out_lines() * out_positions(); }
  bool operator==(const NormShape&) const = default;
};

/// An element's result does not depend on its place or on the number of rows.
struct BatchNorm {
  static constexpr const char* name = "batch_norm";

  NormShape shape{};
  In<float> x{};     ///< [rows, lines, positions, channels]
  In<float> mean{};  ///< [channels], like the next three.
  In<float> variance{};
  In<float> scale{};
  In<float> shift{};
  In<float> residual{};  ///< Like x; optional, and never with a pool.
  In<float> slope{};     ///< [1], not negative; optional, and only with `relu`.
  Out<float> y{};        ///< [rows, out_lines, out_positions, channels]

  auto operands() { return std::tie(x, mean, variance, scale, shift, residual, slope, y); }
  Index flops() const { return 4 * shape.samples() * shape.channels; }
  bool operator==(const BatchNorm&) const = default;
};

/// The gradients of BatchNorm when `mean` and `variance` are the Moments of x.
///
/// It finds z again, with the arithmetic of the same back end's BatchNorm, and so needs no mask and
/// no indices. Let g be dy at each window's winner and 0 elsewhere; with `relu`, where z is not
/// above 0, it is 0 or slope * dy. With n = (x - mean) / sqrt(variance + epsilon):
///   dshift = sum(g);  dscale = sum(g n);  dresidual = g;
///   dx = scale / sqrt(variance + epsilon) * (g - (dshift + n dscale) / samples)
struct BatchNormGradient {
  static constexpr const char* name = "batch_norm_gradient";

  NormShape shape{};
  In<float> dy{};
  In<float> x{};
  In<float> mean{};
  In<float> variance{};
  In<float> scale{};
  In<float> shift{};
  In<float> residual{};  ///< Optional.
  In<float> slope{};     ///< Optional.
  Out<float> dx{};
  Out<float> dscale{};
  Out<float> dshift{};
  Out<float> dresidual{};  ///< Present exactly when `residual` is.

  auto operands() {
    return std::tie(dy, x, mean, variance, scale, shift, residual, slope, dx, dscale, dshift,
                    dresidual);
  }
  Index flops() const { return 12 * shape.samples() * shape.channels; }
  bool operator==(const BatchNormGradient&) const = default;
};

}  // namespace covey::kernels
