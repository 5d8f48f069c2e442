// The maximum and the mean over sliding windows, and their gradients.
#pragma once

#include "kernels/view.h"

namespace covey::kernels {

/// Output p reads the inputs from p * stride - padding on, and likewise from line to line. The
/// padding is at most half the kernel, so that every window holds an input.
struct WindowShape {
  Index rows = 0;
  Index lines = 1;
  Index positions = 0;
  Index channels = 0;
  Index kernel_lines = 1;
  Index kernel = 1;
  Index line_stride = 1;
  Index stride = 1;
  Index line_padding = 0;
  Index padding = 0;

  constexpr Index out_lines() const {
    return (lines + 2 * line_padding - kernel_lines) / line_stride + 1;
  }
  constexpr Index out_positions() const { return (positions + 2 * padding - kernel) / stride + 1; }
  constexpr Index inputs() const { return rows * lines * positions * channels; }
  constexpr Index outputs() const { return rows * out_lines() * out_positions() * channels; }
  constexpr Index flops() const { return outputs() * kernel_lines * kernel; }
  bool operator==(const WindowShape&) const = default;
};

/// The padding never wins. A tie goes to the first, line by line; the first NaN wins over any
/// number.
struct MaxPool {
  static constexpr const char* name = "max_pool";

  WindowShape shape{};
  In<float> x{};              ///< [rows, lines, positions, channels]
  Out<float> y{};             ///< [rows, out_lines, out_positions, channels]
  Out<std::int32_t> where{};  ///< Like y; optional. The winner's line * positions + position.

  auto operands() { return std::tie(x, y, where); }
  Index flops() const { return shape.flops(); }
  bool operator==(const MaxPool&) const = default;
};

/// dx is the sum of dy over the windows that the input won.
struct MaxPoolGradient {
  static constexpr const char* name = "max_pool_gradient";

  WindowShape shape{};
  In<float> dy{};
  In<std::int32_t> where{};
  Out<float> dx{};

  auto operands() { return std::tie(dy, where, dx); }
  Index flops() const { return shape.flops(); }
  bool operator==(const MaxPoolGradient&) const = default;
};

/// The padding counts as zeros, as by default in PyTorch.
struct MeanPool {
  static constexpr const char* name = "mean_pool";

  WindowShape shape{};
  In<float> x{};
  Out<float> y{};

  auto operands() { return std::tie(x, y); }
  Index flops() const { return shape.flops(); }
  bool operator==(const MeanPool&) const = default;
};

struct MeanPoolGradient {
  static constexpr const char* name = "mean_pool_gradient";

  WindowShape shape{};
  In<float> dy{};
  Out<float> dx{};

  auto operands() { return std::tie(dy, dx); }
  Index flops() const { return shape.flops(); }
  bool operator==(const MeanPoolGradient&) const = default;
};

}  // namespace covey::kernels
