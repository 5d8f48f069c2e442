// The maximum and the mean over positions, tiled by columns.cuh with a row as one matrix, and their
// gradients, tiled by quads.cuh.
#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/elementwise.cuh"
#include "kernels/cuda/families.h"

namespace covey::kernels::cuda {
namespace {

struct Maximum {
  float value = 0;
  int where = -1;  ///< -1 while there is none.

  /// Positions must come in rising order.
  __device__ __forceinline__ void take(float x, int position) {
    if (where < 0 || beats(x, value)) *this = {x, position};
  }

  __device__ __forceinline__ void merge(Maximum other) {
    if (other.where < 0) return;
    const bool wins = other.where < where ? !beats(value, other.value) : beats(other.value, value);
    if (where < 0 || wins) *this = other;
  }

  __device__ __forceinline__ Maximum of_lane_at(int distance) const {
    return {__shfl_xor_sync(kAllLanes, value, distance),
            __shfl_xor_sync(kAllLanes, where, distance)};
  }
};

struct ColumnMaxima {
  Maximum x, y, z, w;

  __device__ __forceinline__ void take(float4 quad, int position) {
    x.take(quad.x, position);
    y.take(quad.y, position);
    z.take(quad.z, position);
    w.take(quad.w, position);
  }
  __device__ __forceinline__ void merge(const ColumnMaxima& other) {
    x.merge(other.x);
    y.merge(other.y);
    z.merge(other.z);
    w.merge(other.w);
  }
  __device__ __forceinline__ ColumnMaxima of_lane_at(int distance) const {
    return {x.of_lane_at(distance), y.of_lane_at(distance), z.of_lane_at(distance),
            w.of_lane_at(distance)};
  }
};

template <class Args>
struct PoolJob {
  Args args;
  Strips strips;
  RowExtents extents;

  explicit PoolJob(const Args& given)
      : args(given),
        strips(args.shape.rows, args.shape.positions, args.shape.channels),
        extents(args.shape.extent, args.shape.positions) {}

  __device__ __forceinline__ const float* row(const Strips::Place& place) const {
    return args.x.of(place.member) + place.matrix * args.shape.positions * args.shape.channels;
  }
  __device__ __forceinline__ int extent(const Strips::Place& place) const {
    return extents.of(args.lengths.of(place.member), place.matrix);
  }
};

__global__ void __launch_bounds__(kColumnThreads) max_positions(const PoolJob<MaxPositions> job) {
  const Strips::Place place = job.strips.place();
  ColumnMaxima best;
  if (!job.strips.reduce(place, job.row(place), job.extent(place), best)) return;
  const Index at = place.matrix * job.args.shape.channels + place.column;
  store_quad(job.args.y.of(place.member) + at,
             float4{best.x.value, best.y.value, best.z.value, best.w.value}, place.left);
  store_quad(job.args.where.of(place.member) + at,
             int4{best.x.where, best.y.where, best.z.where, best.w.where}, place.left);
}

__global__ void __launch_bounds__(kColumnThreads) mean_positions(const PoolJob<MeanPositions> job) {
  const Strips::Place place = job.strips.place();
  const int extent = job.extent(place);
  ColumnSums total;
  if (!job.strips.reduce(place, job.row(place), extent, total)) return;
  const auto count = static_cast<float>(max(extent, 1));
  const float4 sums = total.sums;
  store_quad(job.args.y.of(place.member) + place.matrix * job.args.shape.channels + place.column,
             float4{sums.x / count, sums.y / count, sums.z / count, sums.w / count}, place.left);
}

/// The output is taken as a matrix of rows * positions lines.
template <class Args>
struct SpreadJob {
  Args args;
  Quads quads;
  Radix by_positions;
  RowExtents extents;

  explicit SpreadJob(const Args& given)
      : args(given),
        quads(args.shape.rows * args.shape.positions, args.shape.channels),
        by_positions(args.shape.positions),
        extents(args.shape.extent, args.shape.positions) {}
};

__global__ void __launch_bounds__(kQuadThreads)
    max_positions_gradient(const SpreadJob<MaxPositionsGradient> job) {
  const MaxPositionsGradient& args = job.args;
  const int member = job.quads.member();
  const auto channels = static_cast<int>(args.shape.channels);
  job.quads.write_rows(args.dx.of(member), [&](int line, int channel, int count) {
    const auto [row, position] = job.by_positions.split(line);
    const int at = row * channels + channel;
    const float4 dy = load_quad(args.dy.of(member) + at, count);
    const auto where = load_quad<int4>(args.where.of(member) + at, count);
    return float4{where.x == position ? dy.x : 0, where.y == position ? dy.y : 0,
                  where.z == position ? dy.z : 0, where.w == position ? dy.w : 0};
  });
}

__global__ void __launch_bounds__(kQuadThreads)
    mean_positions_gradient(const SpreadJob<MeanPositionsGradient> job) {
  const MeanPositionsGradient& args = job.args;
  const int member = job.quads.member();
  const auto channels = static_cast<int>(args.shape.channels);
  job.quads.write_rows(args.dx.of(member), [&](int line, int channel, int count) {
    const auto [row, position] = job.by_positions.split(line);
    const int extent = job.extents.of(args.lengths.of(member), row);
    if (position >= extent) return float4{};
    const float share = 1 / static_cast<float>(extent);
    const float4 dy = load_quad(args.dy.of(member) + (row * channels + channel), count);
    return float4{dy.x * share, dy.y * share, dy.z * share, dy.w * share};
  });
}

}  // namespace

Kernel kernel_for(const MaxPositions& args, const Target& /*target*/) {
  return column_kernel<ColumnMaxima>(max_positions, PoolJob(args));
}

Kernel kernel_for(const MeanPositions& args, const Target& /*target*/) {
  return column_kernel<ColumnSums>(mean_positions, PoolJob(args));
}

Kernel kernel_for(const MaxPositionsGradient& args, const Target& /*target*/) {
  return quad_kernel(max_positions_gradient, SpreadJob(args));
}

Kernel kernel_for(const MeanPositionsGradient& args, const Target& /*target*/) {
  return quad_kernel(mean_positions_gradient, SpreadJob(args));
}

}  // namespace covey::kernels::cuda
