// The tiling of the kernels that only stream through memory.
//
// A quad is four neighbouring elements. A thread takes two quads, a block's width apart, and reads
// both before it writes either, so a full multiprocessor has 64 KiB of each operand on its way. A
// quad moves as one 16-byte access where its address allows, and otherwise element by element;
// which thread computes what is the same either way. Blocks are no wider than a member needs.
#pragma once

#include "kernels/cuda/cuda.h"
#include "kernels/cuda/indexing.cuh"

namespace covey::kernels::cuda {

inline constexpr int kQuadThreads = 256;
inline constexpr int kQuadsPerThread = 2;

/// Reads the first `count` elements, at least 1, and gives 0 for the others.
template <class Vector = float4, class T>
__device__ __forceinline__ Vector load_quad(const T* from, int count) {
  if (count >= 4 && is_aligned(from, sizeof(Vector))) return load_vector<Vector>(from);
  return {from[0], count > 1 ? from[1] : T{}, count > 2 ? from[2] : T{}, count > 3 ? from[3] : T{}};
}

template <class Vector, class T>
__device__ __forceinline__ void store_quad(T* to, Vector quad, int count) {
  if (count >= 4 && is_aligned(to, sizeof(Vector))) {
    store_vector(to, quad);
    return;
  }
  to[0] = quad.x;
  if (count > 1) to[1] = quad.y;
  if (count > 2) to[2] = quad.z;
  if (count > 3) to[3] = quad.w;
}

/// Element i of a quad. In an unrolled loop that is a register.
template <class Vector>
__device__ __forceinline__ auto& element(Vector& quad, int i) {
  return i == 0 ? quad.x : i == 1 ? quad.y : i == 2 ? quad.z : quad.w;
}

/// A function of quads, element by element.
template <class Function, class... Vectors>
__device__ __forceinline__ float4 each(const Function& function, const Vectors&... quads) {
  return {function(quads.x...), function(quads.y...), function(quads.z...), function(quads.w...)};
}

/// How one member's output, a matrix in row order, is dealt out to threads.
class Quads {
 public:
  explicit Quads(Index count) : Quads(1, count) {}

  Quads(Index rows, Index columns)
      : count_(narrow_count(rows * columns)),
        blocks_(std::max<Index>(ceil_div(count_, 4 * kQuadsPerThread * kQuadThreads), 1)),
        threads_(whole_warps(ceil_div(count_, 4 * kQuadsPerThread * blocks_), kQuadThreads)),
        by_blocks_(blocks_),
        by_columns_(columns),
        whole_(columns % 4 == 0) {}

  /// Says that a row is not contiguous across that column.
  Quads cut_at(Index column) const {
    Quads result = *this;
    result.whole_ = whole_ && column % 4 == 0;
    return result;
  }

  Grid grid(Index members, Index shared_bytes) const {
    return {.blocks = members * blocks_, .threads = threads_, .shared_bytes = shared_bytes};
  }

  __device__ __forceinline__ int member() const { return by_blocks_.split(blockIdx.x).high; }

  /// The first element of one of this thread's quads. It may lie past the end.
  __device__ __forceinline__ int first(int turn) const {
    const int block = by_blocks_.split(blockIdx.x).low;
    return 4 * ((block * kQuadsPerThread + turn) * threads_ + static_cast<int>(threadIdx.x));
  }

  __device__ __forceinline__ Radix::Digits row_and_column(int i) const {
    return by_columns_.split(i);
  }

  /// `quad(first, left)` gives the elements from `first`, of which `left` exist.
  template <class T, class Quad>
  __device__ __forceinline__ void write(T* y, Quad quad) const {
    decltype(quad(0, 0)) quads[kQuadsPerThread] = {};
#pragma unroll
    for (int turn = 0; turn < kQuadsPerThread; ++turn) {
      const int i = first(turn);
      if (i < count_) quads[turn] = quad(i, count_ - i);
    }
#pragma unroll
    for (int turn = 0; turn < kQuadsPerThread; ++turn) {
      const int i = first(turn);
      if (i < count_) store_quad(y + i, quads[turn], count_ - i);
    }
  }

  /// `run(row, column, count)` gives a quad that starts with `count` elements of one row. That is
  /// four, unless quads may straddle rows or a cut, and then one.
  template <class Run>
  __device__ __forceinline__ void write_rows(float* y, Run run) const {
    const auto at = [&](int i, int count) {
      const Radix::Digits place = row_and_column(i);
      return run(place.high, place.low, count);
    };
    if (whole_) {
      write(y, [&](int i, int /*left*/) { return at(i, 4); });
      return;
    }
    write(y, [&](int i, int left) {
      const auto one = [&](int offset) { return at(i + min(offset, left - 1), 1).x; };
      return float4{one(0), one(1), one(2), one(3)};
    });
  }

 private:
  int count_;
  Index blocks_;  ///< For one member.
  int threads_;
  Radix by_blocks_;
  Radix by_columns_;
  bool whole_;
};

template <class Args>
struct QuadJob {
  Args args;
  Quads quads;
};

/// For a job that has `args` and `quads`. Its arguments are replaced by each call's.
template <class Job>
Kernel quad_kernel(void (*function)(Job), const Job& job, Index shared_bytes = 0) {
  using Args = decltype(job.args);
  return {.name = Args::name, .enqueue = [=](const Call& call, const Pack& pack) {
            Job bound = job;
            bound.args = std::get<Args>(call);
            launch(function, job.quads.grid(pack.members, shared_bytes), bound, pack.stream);
          }};
}

}  // namespace covey::kernels::cuda
