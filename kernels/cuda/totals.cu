// Sums and moments of the columns of a tall matrix, tiled by bands.cuh.
//
// A second launch adds the bands' parts in a fixed order. Its block takes 8 columns, which are a
// cache line of parts, and is as tall as their number calls for.
#include "kernels/cuda/totals.h"

#include "kernels/cuda/bands.cuh"
#include "kernels/cuda/families.h"

namespace covey::kernels::cuda {
namespace {

constexpr int kTotalColumns = 8;
constexpr int kTotalThreads = 1024;
constexpr int kPartsAtOnce = 8;

struct TotalsJob {
  Parts parts;
  Radix by_strips;
};

__global__ void __launch_bounds__(kTotalThreads) add_parts(const TotalsJob job) {
  const Parts& parts = job.parts;
  const auto [member, strip] = job.by_strips.split(blockIdx.x);
  const auto thread = static_cast<int>(threadIdx.x);
  const int down = static_cast<int>(blockDim.x) / kTotalColumns;
  const int column = strip * kTotalColumns + thread % kTotalColumns;
  SumPair own{};
  if (column < parts.columns) {
    const SumPair* sums = parts.sums.of(member) + column;
#pragma unroll kPartsAtOnce
    for (int part = thread / kTotalColumns; part < parts.count; part += down) {
      own += sums[Index{part} * parts.columns];
    }
  }
  auto* pairs = shared_memory<SumPair>();
  pairs[thread] = own;
  const SumPair total = add_down(pairs, down, kTotalColumns);
  if (thread < kTotalColumns && column < parts.columns) parts.totals.store(member, column, total);
}

struct ColumnsJob {
  Bands bands;
  Parts parts;
  In<float> x;
};

/// For moments, a thread sums the deviations from its own first row.
__global__ void __launch_bounds__(kBandThreads, kBandBlocks) sum_bands(const ColumnsJob job) {
  const Bands::Place place = job.bands.place();
  const float* x = job.x.of(place.member);
  const auto load = [&](int row) {
    return load_quad(x + Index{row} * job.parts.columns + place.column, place.left);
  };
  const float4 centre =
      job.parts.totals.moments && place.row < place.end ? load(place.row) : float4{};
  int count = 0;
  float4 sums{};
  float4 squares{};
  job.bands.each_row<4>(place, load, [&](int /*row*/, float4 values) {
    ++count;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float deviation = element(values, i) - element(centre, i);
      element(sums, i) += deviation;
      element(squares, i) = fmaf(deviation, deviation, element(squares, i));
    }
  });
  job.bands.add_up(place, job.parts, [&](int i) {
    return sums_about_zero(count, element(centre, i), element(sums, i), element(squares, i));
  });
}

void enqueue_sums(const Bands& bands, In<float> x, const Totals& totals, const Pack& pack) {
  const ColumnsJob job{bands, bands.parts().bound(totals, pack), x};
  launch(sum_bands, bands.summing_grid(pack.members), job, pack.stream);
  enqueue_totals(job.parts, pack);
}

__global__ void __launch_bounds__(kQuadThreads) track_moments(const QuadJob<TrackMoments> job) {
  const TrackMoments& args = job.args;
  const int member = job.quads.member();
  const float momentum = *args.momentum.of(member);
  const auto track = [&](float* running, const float* batch, float factor) {
    job.quads.write(running, [&](int i, int left) {
      return each(
          [&](float old, float now) { return fmaf(momentum, fmaf(now, factor, -old), old); },
          load_quad(running + i, left), load_quad(batch + i, left));
    });
  };
  const auto samples = static_cast<float>(args.samples);
  track(args.running_mean.of(member), args.mean.of(member), 1);
  track(args.running_variance.of(member), args.variance.of(member),
        args.samples > 1 ? samples / (samples - 1) : 1);
}

}  // namespace

void enqueue_totals(const Parts& parts, const Pack& pack) {
  if (parts.count <= 1) return;
  const Index strips = ceil_div(parts.columns, kTotalColumns);
  const int threads =
      whole_warps(ceil_div(parts.count, kPartsAtOnce) * kTotalColumns, kTotalThreads);
  launch(add_parts, {pack.members * strips, threads, threads * Index{sizeof(SumPair)}},
         TotalsJob{parts, Radix(strips)}, pack.stream);
}

Kernel tall_sum_rows(const SumRows& args) {
  const Bands bands(args.rows, args.columns);
  const auto enqueue = [bands](const Call& call, const Pack& pack) {
    const auto& sum = std::get<SumRows>(call);
    enqueue_sums(bands, sum.x, {.first = sum.y}, pack);
  };
  return {std::string(SumRows::name) + " (in bands)", enqueue, bands.parts().workspace_bytes()};
}

Kernel kernel_for(const Moments& args, const Target& /*target*/) {
  const Bands bands(args.rows, args.channels);
  const auto enqueue = [bands](const Call& call, const Pack& pack) {
    const auto& moments = std::get<Moments>(call);
    enqueue_sums(bands, moments.x, moments_of(moments.rows, moments.mean, moments.variance), pack);
  };
  return {Moments::name, enqueue, bands.parts().workspace_bytes()};
}

Kernel followed_by_moments(Kernel conv, const ConvShape& shape) {
  const Bands bands(shape.windows(), shape.outputs);
  conv.enqueue = [bands, first = std::move(conv.enqueue)](const Call& call, const Pack& pack) {
    first(call, pack);
    const auto& args = std::get<Conv>(call);
    if (!args.moments) return;
    enqueue_sums(bands, {args.y.address, args.y.member_stride},
                 moments_of(args.shape.windows(), args.mean, args.variance), pack);
  };
  conv.workspace_bytes_per_member =
      std::max(conv.workspace_bytes_per_member, bands.parts().workspace_bytes());
  return conv;
}

Kernel kernel_for(const TrackMoments& args, const Target& /*target*/) {
  return quad_kernel(track_moments, {args, Quads(args.channels)});
}

}  // namespace covey::kernels::cuda
