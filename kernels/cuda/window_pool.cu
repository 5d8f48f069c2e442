// The maximum and the mean over sliding windows, and their gradients.
//
// A thread takes four channels of one pixel of the result, so a warp reads and writes whole lines.
// The gradients gather from the windows that hold the pixel, in order, and so need no atomics.
// Where windows overlap, the second read of an input comes from the cache.
#include "kernels/cuda/elementwise.cuh"
#include "kernels/cuda/families.h"
#include "kernels/cuda/quads.cuh"

namespace covey::kernels::cuda {
namespace {

constexpr int kPixelThreads = 256;

enum class Pass : std::uint8_t { forward, backward };

/// One axis, from the result's side.
class Sliding {
 public:
  struct Span {
    int begin;
    int end;
  };

  Sliding(Pass pass, Index inputs, Index outputs, Index kernel, Index stride, Index padding)
      : result(pass == Pass::forward ? outputs : inputs),
        source(narrow_count(pass == Pass::forward ? inputs : outputs)),
        kernel_(narrow_count(kernel)),
        stride_(narrow_count(stride)),
        padding_(narrow_count(padding)),
        by_stride_(stride) {}

  /// The inputs of a window, or backward the windows that hold an input.
  template <Pass Which>
  __device__ __forceinline__ Span reach(int place) const {
    if constexpr (Which == Pass::forward) {
      const int first = place * stride_ - padding_;
      return {max(first, 0), min(first + kernel_, source)};
    } else {
      return {by_stride_.split(max(place + padding_ - kernel_ + stride_, 0)).high,
              min(by_stride_.split(place + padding_).high + 1, source)};
    }
  }

  Radix result;
  int source;

 private:
  int kernel_;
  int stride_;
  int padding_;
  Radix by_stride_;
};

template <Pass Which>
class Pixels {
 public:
  /// What a thread works on.
  struct Place {
    bool exists;
    int member;
    int row;
    int line;
    int position;
    int column;  ///< The first of its quad.
    int left;    ///< The channels from there on.
    int offset;  ///< Of the quad in the result.
  };

  explicit Pixels(const WindowShape& shape)
      : lines_(Which, shape.lines, shape.out_lines(), shape.kernel_lines, shape.line_stride,
               shape.line_padding),
        positions_(Which, shape.positions, shape.out_positions(), shape.kernel, shape.stride,
                   shape.padding),
        channels_(narrow_count(shape.channels)),
        by_quads_(ceil_div(channels_, 4)) {
    const int inputs = narrow_count(shape.inputs());
    const int outputs = narrow_count(shape.outputs());
    quads_ = (Which == Pass::forward ? outputs : inputs) / channels_ * ((channels_ + 3) / 4);
    threads_ = whole_warps(quads_, kPixelThreads);
    by_blocks_ = Radix(ceil_div(quads_, threads_));
  }

  Grid grid(Index members) const { return {members * ceil_div(quads_, threads_), threads_}; }

  __device__ __forceinline__ Place place() const {
    const auto [member, block] = by_blocks_.split(blockIdx.x);
    const int number = block * threads_ + static_cast<int>(threadIdx.x);
    if (number >= quads_) return {};
    const auto [pixel, quad] = by_quads_.split(number);
    const auto [rest, position] = positions_.result.split(pixel);
    const auto [row, line] = lines_.result.split(rest);
    const int column = 4 * quad;
    return {
        true, member, row, line, position, column, channels_ - column, pixel * channels_ + column};
  }

  /// `use(offset, pixel)` line by line, for each quad of the source that reaches the place. The
  /// pixel counts within its row.
  template <class Use>
  __device__ __forceinline__ void each_source(const Place& place, Use use) const {
    const Sliding::Span down = lines_.reach<Which>(place.line);
    const Sliding::Span across = positions_.reach<Which>(place.position);
    const int first = place.row * lines_.source * positions_.source;
    for (int line = down.begin; line < down.end; ++line) {
#pragma unroll 3
      for (int position = across.begin; position < across.end; ++position) {
        const int pixel = line * positions_.source + position;
        use((first + pixel) * channels_ + place.column, pixel);
      }
    }
  }

 private:
  Sliding lines_;
  Sliding positions_;
  int channels_;
  Radix by_quads_;
  int quads_ = 0;  ///< Of one member's result.
  int threads_ = 0;
  Radix by_blocks_;
};

template <class Args, Pass Which>
struct PixelJob {
  Args args;
  Pixels<Which> pixels;
};

__global__ void __launch_bounds__(kPixelThreads)
    max_pool(const PixelJob<MaxPool, Pass::forward> job) {
  const MaxPool& args = job.args;
  const auto place = job.pixels.place();
  if (!place.exists) return;
  const float* x = args.x.of(place.member);
  float4 best{};
  int4 where{-1, -1, -1, -1};
  job.pixels.each_source(place, [&](int offset, int pixel) {
    const float4 values = load_quad(x + offset, place.left);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (element(where, i) >= 0 && !beats(element(values, i), element(best, i))) continue;
      element(best, i) = element(values, i);
      element(where, i) = pixel;
    }
  });
  store_quad(args.y.of(place.member) + place.offset, best, place.left);
  if (args.where) store_quad(args.where.of(place.member) + place.offset, where, place.left);
}

__global__ void __launch_bounds__(kPixelThreads)
    max_pool_gradient(const PixelJob<MaxPoolGradient, Pass::backward> job) {
  const MaxPoolGradient& args = job.args;
  const auto place = job.pixels.place();
  if (!place.exists) return;
  const int own = place.line * static_cast<int>(args.shape.positions) + place.position;
  float4 sums{};
  job.pixels.each_source(place, [&](int offset, int /*pixel*/) {
    sums = each([&](float sum, int winner, float dy) { return winner == own ? sum + dy : sum; },
                sums, load_quad<int4>(args.where.of(place.member) + offset, place.left),
                load_quad(args.dy.of(place.member) + offset, place.left));
  });
  store_quad(args.dx.of(place.member) + place.offset, sums, place.left);
}

/// The mean and its gradient are the same sum, over different pixels.
template <class Args, Pass Which>
__device__ __forceinline__ void pool_mean(const PixelJob<Args, Which>& job, In<float> source,
                                          Out<float> result) {
  const auto place = job.pixels.place();
  if (!place.exists) return;
  float4 sums{};
  job.pixels.each_source(place, [&](int offset, int /*pixel*/) {
    sums = each([](float sum, float term) { return sum + term; }, sums,
                load_quad(source.of(place.member) + offset, place.left));
  });
  const auto taps = static_cast<float>(job.args.shape.kernel_lines * job.args.shape.kernel);
  store_quad(result.of(place.member) + place.offset,
             each([&](float sum) { return sum / taps; }, sums), place.left);
}

__global__ void __launch_bounds__(kPixelThreads)
    mean_pool(const PixelJob<MeanPool, Pass::forward> job) {
  pool_mean(job, job.args.x, job.args.y);
}

__global__ void __launch_bounds__(kPixelThreads)
    mean_pool_gradient(const PixelJob<MeanPoolGradient, Pass::backward> job) {
  pool_mean(job, job.args.dy, job.args.dx);
}

template <class Args, Pass Which>
Kernel pixel_kernel(void (*function)(PixelJob<Args, Which>), const Args& args) {
  const Pixels<Which> pixels(args.shape);
  return {.name = Args::name, .enqueue = [=](const Call& call, const Pack& pack) {
            launch(function, pixels.grid(pack.members),
                   PixelJob<Args, Which>{std::get<Args>(call), pixels}, pack.stream);
          }};
}

}  // namespace

Kernel kernel_for(const MaxPool& args, const Target& /*target*/) {
  return pixel_kernel(max_pool, args);
}

Kernel kernel_for(const MaxPoolGradient& args, const Target& /*target*/) {
  return pixel_kernel(max_pool_gradient, args);
}

Kernel kernel_for(const MeanPool& args, const Target& /*target*/) {
  return pixel_kernel(mean_pool, args);
}

Kernel kernel_for(const MeanPoolGradient& args, const Target& /*target*/) {
  return pixel_kernel(mean_pool_gradient, args);
}

}  // namespace covey::kernels::cuda
