// Batch normalisation of four channels. The gradient finds z again with these same functions.
#pragma once

#include "kernels/cuda/bands.cuh"
#include "kernels/cuda/elementwise.cuh"
#include "kernels/norm.h"

namespace covey::kernels::cuda {

/// The constants of a thread's channels, from a BatchNorm or a BatchNormGradient.
class Normaliser {
 public:
  template <class Args>
  __device__ __forceinline__ Normaliser(const Args& args, const Bands::Place& place)
      : rectifier(args.shape.relu, args.slope.of(place.member)) {
    if (place.left <= 0) return;
    const auto own = [&](In<float> view) {
      return load_quad(view.of(place.member) + place.column, place.left);
    };
    mean_ = own(args.mean);
    shift_ = own(args.shift);
    inverse = each([&](float v) { return 1 / sqrtf(v + args.shape.epsilon); }, own(args.variance));
    gain = each([](float scale, float factor) { return scale * factor; }, own(args.scale), inverse);
  }

  __device__ __forceinline__ float4 deviation(float4 x) const {
    return each([](float value, float mean) { return value - mean; }, x, mean_);
  }

  __device__ __forceinline__ float4 z(float4 x, float4 residual = {}) const {
    return each(
        [](float d, float factor, float shift, float r) { return fmaf(d, factor, shift) + r; },
        deviation(x), gain, shift_, residual);
  }

  Rectifier rectifier;
  float4 inverse{};  ///< 1 / sqrt(variance + epsilon)
  float4 gain{};     ///< That, times the scale.

 private:
  float4 mean_{};
  float4 shift_{};
};

/// The windows of a NormShape's pool, which are the rows of its Bands. Those that are cut off at
/// the end of an axis count too, since their inputs have a gradient.
class NormWindows {
 public:
  struct Window {
    int corner;  ///< Its first sample.
    int lines;
    int positions;
    int output;  ///< Its sample of y, or -1 if it is cut off.
  };

  explicit NormWindows(const NormShape& shape)
      : lines_(narrow_count(shape.lines)),
        positions_(narrow_count(shape.positions)),
        pool_lines_(narrow_count(shape.pool_lines)),
        pool_(narrow_count(shape.pool)),
        out_lines_(lines_ / pool_lines_),
        out_positions_(positions_ / pool_),
        down_(ceil_div(lines_, pool_lines_)),
        across_(ceil_div(positions_, pool_)) {
    narrow_count(shape.samples() * shape.channels);
  }

  static Index count(const NormShape& shape) {
    return shape.rows * ceil_div(shape.lines, shape.pool_lines) *
           ceil_div(shape.positions, shape.pool);
  }

  __device__ __forceinline__ Window at(int number) const {
    const auto [rest, across] = across_.split(number);
    const auto [row, down] = down_.split(rest);
    const bool whole = down < out_lines_ && across < out_positions_;
    return {.corner = (row * lines_ + down * pool_lines_) * positions_ + across * pool_,
            .lines = min(pool_lines_, lines_ - down * pool_lines_),
            .positions = min(pool_, positions_ - across * pool_),
            .output = whole ? (row * out_lines_ + down) * out_positions_ + across : -1};
  }

  /// `use(sample, load(sample))` line by line, with two loads under way at once.
  template <class Load, class Use>
  __device__ __forceinline__ void each_sample(const Window& window, Load load, Use use) const {
#pragma unroll 1
    for (int line = 0; line < window.lines; ++line) {
      const int first = window.corner + line * positions_;
      const int end = first + window.positions;
#pragma unroll 1
      for (int sample = first; sample < end; sample += 2) {
        const float4 one = load(sample);
        const float4 next = sample + 1 < end ? load(sample + 1) : one;
        use(sample, one);
        if (sample + 1 < end) use(sample + 1, next);
      }
    }
  }

 private:
  int lines_;
  int positions_;
  int pool_lines_;
  int pool_;
  int out_lines_;
  int out_positions_;
  Radix down_;
  Radix across_;
};

/// For each of four channels, the sample of a window that has the largest z.
struct Winners {
  float4 x{};
  int4 sample{};

  template <class Load>
  __device__ __forceinline__ static Winners of(const NormWindows& windows,
                                               const NormWindows::Window& window,
                                               const Normaliser& normaliser, Load load) {
    Winners winners;
    float4 best{};
    windows.each_sample(window, load, [&](int sample, float4 x) {
      const float4 z = normaliser.z(x);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (sample != window.corner && !beats(element(z, i), element(best, i))) continue;
        element(best, i) = element(z, i);
        element(winners.x, i) = element(x, i);
        element(winners.sample, i) = sample;
      }
    });
    return winners;
  }
};

}  // namespace covey::kernels::cuda
