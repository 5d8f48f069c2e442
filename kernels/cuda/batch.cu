// Choosing and gathering the rows of a batch. Choosing is all arithmetic, so a thread takes one
// place. The copies are tiled by quads.cuh over their output, which keeps short rows coalesced.
#include "kernels/cuda/batch.cuh"
#include "kernels/cuda/families.h"
#include "kernels/cuda/quads.cuh"

namespace covey::kernels::cuda {
namespace {

constexpr int kPlacesPerBlock = 128;

struct RowsJob {
  BatchRows args;
  Radix by_blocks;
};

__global__ void __launch_bounds__(kPlacesPerBlock) batch_rows(const RowsJob job) {
  const BatchRows& args = job.args;
  const auto [member, block] = job.by_blocks.split(blockIdx.x);
  const Index i = Index{block} * blockDim.x + threadIdx.x;
  if (i >= args.order.batch) return;
  const Cursor& cursor = *args.cursor.of(member);
  args.rows.of(member)[i] =
      row_at(args.order, cursor, args.list.of(member), cursor.step * args.order.batch + i);
}

void enqueue_batch_rows(const Call& call, const Pack& pack) {
  const auto& args = std::get<BatchRows>(call);
  const int threads = whole_warps(args.order.batch, kPlacesPerBlock);
  const Index blocks = ceil_div(args.order.batch, threads);
  launch(batch_rows, {.blocks = pack.members * blocks, .threads = threads},
         RowsJob{args, Radix(blocks)}, pack.stream);
}

__global__ void __launch_bounds__(kQuadThreads) gather_rows(const QuadJob<GatherRows> job) {
  const GatherRows& args = job.args;
  const int member = job.quads.member();
  const std::int32_t* rows = args.rows.of(member);
  job.quads.write_rows(args.y.of(member), [&](int row, int column, int count) {
    return load_quad(args.table.of(member) + rows[row] * args.width + column, count);
  });
}

/// Sequences start at any byte of the table, so bases are read singly and written four at a time.
__global__ void __launch_bounds__(kQuadThreads) gather_bases(const QuadJob<GatherBases> job) {
  const GatherBases& args = job.args;
  const int member = job.quads.member();
  const std::uint8_t* table = args.table.of(member);
  job.quads.write(args.bases.of(member), [&](int i, int left) {
    Radix::Digits place = job.quads.row_and_column(i);
    BaseRange range;
    std::uint8_t bases[4] = {};
#pragma unroll
    for (int offset = 0; offset < 4; ++offset) {
      if (offset >= left) continue;
      const int row = place.high;
      const int position = place.low;
      if (offset == 0 || position == 0) range = args.ranges.of(member)[args.rows.of(member)[row]];
      if (position == 0) args.lengths.of(member)[row] = static_cast<std::int32_t>(range.length);
      bases[offset] = position < range.length ? table[range.start + position] : +kBaseN;
      if (++place.low == args.positions) place = {row + 1, 0};
    }
    return uchar4{bases[0], bases[1], bases[2], bases[3]};
  });
}

__global__ void __launch_bounds__(kQuadThreads) store_step(const QuadJob<StoreStep> job) {
  const StoreStep& args = job.args;
  const int member = job.quads.member();
  job.quads.write(args.results.of(member) + args.cursor.of(member)->step * args.count,
                  [&](int i, int left) { return load_quad(args.x.of(member) + i, left); });
}

/// One image of a data set, as a row of the batch shows it.
struct ShownImage {
  const std::uint8_t* bytes;
  ImageRange range;
  Placement at;

  __device__ __forceinline__ float sample(Index i) const {
    if (range.sample_bytes == 1) return bytes[i];
    if (range.sample_bytes == 2) return reinterpret_cast<const std::uint16_t*>(bytes)[i];
    return reinterpret_cast<const float*>(bytes)[i];
  }

  /// From 0 to 1, for a batch of so many channels.
  __device__ __forceinline__ float value(int down, int across, int channel, int channels) const {
    const int line = at.line + down * at.line_by_line + across * at.line_by_position;
    const int position =
        at.position + down * at.position_by_line + across * at.position_by_position;
    if (line < 0 || line >= range.lines || position < 0 || position >= range.positions) return 0;
    const Index first = (Index{line} * range.positions + position) * range.channels;
    if (range.channels <= channels) {
      return sample(range.channels == 1 ? first : first + channel) * range.unit();
    }
    const float red = kGrayOfRed * sample(first);
    return fmaf(kGrayOfBlue, sample(first + 2), fmaf(kGrayOfGreen, sample(first + 1), red)) *
           range.unit();
  }
};

struct ImagesJob {
  GatherImages args;
  Quads quads;  ///< Of one row, as [pixels, channels].
  Radix by_batch;
  Radix by_positions;
};

/// A block keeps to one row, so a thread draws its placement once. Samples are read singly, since
/// a window starts at any byte and may run backward or down; the cache joins those reads.
__global__ void __launch_bounds__(kQuadThreads) gather_images(const ImagesJob job) {
  const GatherImages& args = job.args;
  const Radix::Digits owner = job.by_batch.split(job.quads.member());
  const int member = owner.high;
  const int row = owner.low;
  const ImageRange range = args.ranges.of(member)[args.rows.of(member)[row]];
  const ShownImage image{args.table.of(member) + range.start, range,
                         args.window.place(*args.cursor.of(member), row, range)};
  const auto channels = static_cast<int>(args.channels);
  const float* normal = args.normal.of(member);
  float* y = args.y.of(member) + row * args.window.lines * args.window.positions * channels;
  job.quads.write(y, [&](int first, int left) {
    float4 quad{};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto [pixel, channel] = job.quads.row_and_column(first + min(i, left - 1));
      const auto [down, across] = job.by_positions.split(pixel);
      const float value = image.value(down, across, channel, channels);
      element(quad, i) =
          normal == nullptr ? value : fmaf(value, normal[channel], normal[channels + channel]);
    }
    return quad;
  });
}

}  // namespace

Kernel kernel_for(const BatchRows& /*args*/, const Target& /*target*/) {
  return {.name = BatchRows::name, .enqueue = enqueue_batch_rows};
}

Kernel kernel_for(const GatherRows& args, const Target& /*target*/) {
  return quad_kernel(gather_rows, {args, Quads(args.batch, args.width)});
}

Kernel kernel_for(const GatherBases& args, const Target& /*target*/) {
  return quad_kernel(gather_bases, {args, Quads(args.batch, args.positions)});
}

Kernel kernel_for(const StoreStep& args, const Target& /*target*/) {
  return quad_kernel(store_step, {args, Quads(args.count)});
}

Kernel kernel_for(const GatherImages& args, const Target& /*target*/) {
  const Quads quads(args.window.lines * args.window.positions, args.channels);
  const ImagesJob unbound{args, quads, Radix(args.batch), Radix(args.window.positions)};
  return {.name = GatherImages::name, .enqueue = [unbound](const Call& call, const Pack& pack) {
            ImagesJob job = unbound;
            job.args = std::get<GatherImages>(call);
            launch(gather_images, job.quads.grid(pack.members * job.args.batch, 0), job,
                   pack.stream);
          }};
}

}  // namespace covey::kernels::cuda
