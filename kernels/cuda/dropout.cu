// The mask of dropout, and noise. Each thread turns a block of Philox into four elements. For the
// mask they are a quad. Noise is bound by arithmetic, and 16 lanes write 64 bytes at a time.
#include "kernels/cuda/dropout.cuh"
#include "kernels/cuda/families.h"
#include "kernels/cuda/quads.cuh"

namespace covey::kernels::cuda {
namespace {

__global__ void __launch_bounds__(kQuadThreads) dropout_mask(const QuadJob<DropoutMask> job) {
  const DropoutMask& args = job.args;
  const int member = job.quads.member();
  const Cursor& cursor = *args.cursor.of(member);
  const Dropout dropout(*args.rate.of(member), args.stream);
  job.quads.write(args.mask.of(member),
                  [&](int i, int /*left*/) { return dropout.four(cursor, i / 4); });
}

struct NoiseJob {
  AddNoise args;
  Radix by_blocks;
};

constexpr int kNoiseLanes = kNoiseGroup / 4;

__global__ void __launch_bounds__(kQuadThreads) add_noise(const NoiseJob job) {
  const AddNoise& args = job.args;
  const auto [member, block] = job.by_blocks.split(blockIdx.x);
  const auto number = static_cast<int>(block * blockDim.x + threadIdx.x);
  const int first = number / kNoiseLanes * static_cast<int>(kNoiseGroup) + number % kNoiseLanes;
  const auto count = static_cast<int>(args.count);
  if (first >= count) return;
  const float* x = args.x.of(member) + first;
  float values[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) values[i] = first + i * kNoiseLanes < count ? x[i * kNoiseLanes] : 0;

  const RandomBlock words = noise_words(*args.cursor.of(member), args.stream, number);
  const float deviation = *args.deviation.of(member);
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    const float radius = deviation * sqrtf(-2 * logf(open_unit(words[i])));
    float sine = 0;
    float cosine = 0;
    sincospif(2 * open_unit(words[i + 1]), &sine, &cosine);
    values[i] = fmaf(radius, cosine, values[i]);
    values[i + 1] = fmaf(radius, sine, values[i + 1]);
  }
  float* y = args.y.of(member) + first;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (first + i * kNoiseLanes < count) y[i * kNoiseLanes] = values[i];
  }
}

}  // namespace

Kernel kernel_for(const DropoutMask& args, const Target& /*target*/) {
  return quad_kernel(dropout_mask, {args, Quads(args.count)});
}

Kernel kernel_for(const AddNoise& args, const Target& /*target*/) {
  const Index lanes = ceil_div(narrow_count(args.count), kNoiseGroup) * kNoiseLanes;
  const int threads = whole_warps(lanes, kQuadThreads);
  const Index blocks = ceil_div(lanes, threads);
  return {.name = AddNoise::name, .enqueue = [=](const Call& call, const Pack& pack) {
            launch(add_noise, {pack.members * blocks, threads},
                   NoiseJob{std::get<AddNoise>(call), Radix(blocks)}, pack.stream);
          }};
}

}  // namespace covey::kernels::cuda
