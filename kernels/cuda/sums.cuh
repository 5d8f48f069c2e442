// Sums over a warp and over a block, in an order that depends on the number of threads alone.
#pragma once

#include "kernels/cuda/dialect.h"
#include "kernels/cuda/totals.h"

namespace covey::kernels::cuda {

/// Sums the lanes whose numbers differ only in the bits from `nearest` to `farthest`, which are
/// powers of two. Each of them gets the same bits. The whole warp must call it.
template <class T>
__device__ __forceinline__ T warp_sum(T value, int nearest = 1, int farthest = 16) {
  for (int distance = farthest; distance >= nearest; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

constexpr Index block_sum_bytes(int threads) { return threads / kWarp * Index{sizeof(float)}; }

/// Every thread of a block of whole warps must call it, and gets the same bits. `scratch` is shared
/// memory of block_sum_bytes(), and a barrier must come before its next use.
__device__ __forceinline__ float block_sum(float value, float* scratch) {
  value = warp_sum(value);
  if (blockDim.x == kWarp) return value;
  const unsigned lane = threadIdx.x % kWarp;
  if (lane == 0) scratch[threadIdx.x / kWarp] = value;
  __syncthreads();
  return warp_sum(lane < blockDim.x / kWarp ? scratch[lane] : 0.0F);
}

/// `pairs` is [rows, columns] in shared memory, and has just been written. Adds up the column of
/// this thread's number, if there is one. The whole block must call it.
__device__ __forceinline__ SumPair add_down(const SumPair* pairs, int rows, int columns) {
  __syncthreads();
  SumPair total{};
  const auto column = static_cast<int>(threadIdx.x);
  if (column >= columns) return total;
#pragma unroll 4
  for (int row = 0; row < rows; ++row) total += pairs[row * columns + column];
  return total;
}

}  // namespace covey::kernels::cuda
