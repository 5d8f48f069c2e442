// Repeating, joining, slicing and transposing, tiled by quads.cuh, and summing rows, by
// columns.cuh.
#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/families.h"
#include "kernels/cuda/totals.h"

namespace covey::kernels::cuda {
namespace {

__global__ void __launch_bounds__(kQuadThreads) broadcast(const QuadJob<Broadcast> job) {
  const int member = job.quads.member();
  job.quads.write_rows(job.args.y.of(member), [&](int /*row*/, int column, int count) {
    return load_quad(job.args.x.of(member) + column, count);
  });
}

__global__ void __launch_bounds__(kQuadThreads) join(const QuadJob<Join> job) {
  const Join& args = job.args;
  const int member = job.quads.member();
  const auto a_columns = static_cast<int>(args.a_columns);
  const auto b_columns = static_cast<int>(args.b_columns);
  const float* a = args.a.of(member);
  const float* b = args.b.of(member);
  job.quads.write_rows(args.y.of(member), [&](int row, int column, int count) {
    return load_quad(column < a_columns ? a + (row * a_columns + column)
                                        : b + (row * b_columns + column - a_columns),
                     count);
  });
}

__global__ void __launch_bounds__(kQuadThreads) slice(const QuadJob<Slice> job) {
  const Slice& args = job.args;
  const int member = job.quads.member();
  const float* x = args.x.of(member) + args.begin;
  job.quads.write_rows(args.y.of(member), [&](int row, int column, int count) {
    return load_quad(x + row * args.columns + column, count);
  });
}

/// A block of columns.cuh takes so many rows in four chunks a warp.
constexpr Index kMostRowsOfAStrip = 8192;

struct SumJob {
  SumRows args;
  Strips strips;
};

__global__ void __launch_bounds__(kColumnThreads) sum_rows(const SumJob job) {
  const SumRows& args = job.args;
  const Strips::Place place = job.strips.place();
  ColumnSums total;
  if (job.strips.reduce(place, args.x.of(place.member), static_cast<int>(args.rows), total)) {
    store_quad(args.y.of(place.member) + place.column, total.sums, place.left);
  }
}

struct RunsJob {
  Transpose args;
  Quads quads;
  Radix by_first;
  Radix by_second;
};

/// For an inner axis that fills a sector of memory, so that each run of it can move as it is.
__global__ void __launch_bounds__(kQuadThreads) transpose_runs(const RunsJob job) {
  const Transpose& args = job.args;
  const int member = job.quads.member();
  job.quads.write_rows(args.y.of(member), [&](int run, int column, int count) {
    const auto [rest, first] = job.by_first.split(run);
    const auto [outer, second] = job.by_second.split(rest);
    const Index from = (outer * args.first + first) * args.second + second;
    return load_quad(args.x.of(member) + from * args.inner + column, count);
  });
}

constexpr Index kSectorFloats = 8;
constexpr int kSide = 32;

struct SquaresJob {
  Transpose args;
  Radix by_inner;
  Radix across;
  Radix down;
  Radix by_outer;
};

/// Shorter runs go through shared memory in squares of 32 x 32. A line of the square is padded by
/// one run, so that reads and writes are both coalesced and free of bank conflicts.
__global__ void __launch_bounds__(kQuadThreads) transpose_squares(const SquaresJob job) {
  const Transpose& args = job.args;
  const auto [above, across] = job.across.split(blockIdx.x);
  const auto [matrix, down] = job.down.split(above);
  const auto [member, outer] = job.by_outer.split(matrix);
  const auto first = static_cast<int>(args.first);
  const auto second = static_cast<int>(args.second);
  const auto inner = static_cast<int>(args.inner);
  const int height = min(kSide, first - down * kSide);
  const int width = min(kSide, second - across * kSide);
  const float* x =
      args.x.of(member) + ((outer * first + down * kSide) * second + across * kSide) * inner;
  float* y = args.y.of(member) + ((outer * second + across * kSide) * first + down * kSide) * inner;

  auto* square = shared_memory<float>();
  const int pitch = (kSide + 1) * inner;
  const auto warps = static_cast<int>(blockDim.x / kWarp);
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  for (int i = lane; i < width * inner; i += kWarp) {
#pragma unroll 4
    for (int line = warp; line < height; line += warps) {
      square[line * pitch + i] = x[line * second * inner + i];
    }
  }
  __syncthreads();
  for (int i = lane; i < height * inner; i += kWarp) {
    const auto [line, within] = job.by_inner.split(i);
    for (int column = warp; column < width; column += warps) {
      y[column * first * inner + i] = square[line * pitch + column * inner + within];
    }
  }
}

}  // namespace

Kernel kernel_for(const Broadcast& args, const Target& /*target*/) {
  return quad_kernel(broadcast, {args, Quads(args.rows, args.columns)});
}

Kernel kernel_for(const Join& args, const Target& /*target*/) {
  const Quads quads(args.rows, args.a_columns + args.b_columns);
  return quad_kernel(join, {args, quads.cut_at(args.a_columns)});
}

Kernel kernel_for(const Slice& args, const Target& /*target*/) {
  return quad_kernel(slice, {args, Quads(args.rows, args.width)});
}

Kernel kernel_for(const SumRows& args, const Target& /*target*/) {
  if (args.rows > kMostRowsOfAStrip) return tall_sum_rows(args);
  const int widest = args.rows <= 16 ? kWarp : 8;  // Few rows leave little for lanes to share.
  return column_kernel<ColumnSums>(sum_rows, {args, Strips(1, args.rows, args.columns, widest)});
}

Kernel kernel_for(const Transpose& args, const Target& /*target*/) {
  const Quads runs(args.outer * args.second * args.first, args.inner);
  if (args.inner >= kSectorFloats) {
    return quad_kernel(transpose_runs, {args, runs, Radix(args.first), Radix(args.second)});
  }
  const Index across = ceil_div(args.second, kSide);
  const Index down = ceil_div(args.first, kSide);
  const SquaresJob unbound{args, Radix(args.inner), Radix(across), Radix(down), Radix(args.outer)};
  const int threads = whole_warps(std::max(args.first, args.second) * kWarp / 4, kQuadThreads);
  const Index shared_bytes = kSide * (kSide + 1) * args.inner * Index{sizeof(float)};
  return {.name = Transpose::name, .enqueue = [=](const Call& call, const Pack& pack) {
            SquaresJob job = unbound;
            job.args = std::get<Transpose>(call);
            const Index blocks = pack.members * job.args.outer * down * across;
            launch(transpose_squares, {blocks, threads, shared_bytes}, job, pack.stream);
          }};
}

}  // namespace covey::kernels::cuda
