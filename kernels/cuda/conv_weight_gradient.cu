// The convolution's weight gradient: dweight[(tap, input), output] = x^T dy[window, output].
//
// The result is small and the depth, which is all the windows, is long. So the depth is cut into
// parts, by the shape alone; each part's sums go to the workspace, and a second launch adds them in
// order. A thread copies the same tap in every step, and the block lists 128 windows at a time in
// shared memory. With one output to a group, a thread takes one element over some of the windows.
#include <algorithm>
#include <bit>

#include "kernels/cuda/families.h"
#include "kernels/cuda/product.cuh"
#include "kernels/cuda/product_indices.cuh"
#include "kernels/cuda/products.h"
#include "kernels/cuda/sums.cuh"

namespace covey::kernels::cuda {
namespace products {
namespace {

/// Storing a part's tile and reading it back should cost little beside its products.
constexpr Index kShortestPart = 512;
/// No member is cut further than gives each multiprocessor of a large card three blocks.
constexpr Index kBlocksWanted = 384;
/// One thread adds up an element's parts.
constexpr Index kMostParts = 128;

/// Two lists of windows: one is read while the other is written.
constexpr unsigned kListedWindows = 2 * kThreads;

struct WeightGradient {
  Geometry geometry;
  Blocks blocks{};
  unsigned part_depth = 0;
  unsigned lanes = 1;  ///< That take neighbouring elements, where there is one output.
  In<float> x{};
  In<std::int32_t> lengths{};
  In<float> dy{};
  Out<float> sums{};  ///< [parts, weight rows, outputs]
};

/// One part of the depth. Its terms count from its first window.
struct Part {
  const float* x;
  const Window* windows;
  Tap tap;
  unsigned depth;
};

template <class Layout, unsigned Width>
__device__ __forceinline__ void copy_x(const Geometry& geometry, const Part& part, unsigned first,
                                       float* step) {
  const Window* windows = part.windows + first % kListedWindows;
  Layout::template copy<Width>(step, part.x, [&](unsigned term) {
    const auto window = load_vector<Window>(windows + term);
    return Piece{window.offset + part.tap.offset, is_inside(window, part.tap, geometry.lines.size),
                 first + term < part.depth ? geometry.fill : 0.0F};
  });
}

template <class Tile>
__global__ void __launch_bounds__(kThreads, Tile::kResidentBlocks)
    conv_weight_gradient_tiles(const WeightGradient args) {
  using Left = typename Tile::LeftAcross;
  using Right = typename Tile::RightAcross;
  const Geometry& geometry = args.geometry;
  const Block block = args.blocks.own(Tile::kRows, Tile::kColumns);
  const unsigned begin = block.part * args.part_depth;
  const unsigned depth = min(args.part_depth, geometry.windows - begin);
  const unsigned output = block.group * geometry.group_outputs.value() + block.column;
  const unsigned columns = geometry.group_outputs.value() - block.column;
  const float* dy = args.dy.of(block.member);
  const Matrix slopes{dy,
                      begin * geometry.outputs + output,
                      depth,
                      columns,
                      geometry.outputs,
                      in_vectors(dy, geometry.group_outputs)};
  const float* x = args.x.of(block.member);
  const bool x_vectors = in_vectors(x, geometry.group_inputs);
  const unsigned own_row = Left::own_place(x_vectors ? 4 : 1);

  auto* windows = Tile::template tables<Window>();
  const Part part{x, windows, geometry.tap_of_row(block.row + own_row), depth};
  const auto list_windows = [&](unsigned first) {
    const unsigned term = first + threadIdx.x;
    windows[term % kListedWindows] =
        geometry.window(args.lengths.of(block.member), begin + term, block.group);
  };
  list_windows(0);
  Sums<Tile, Left, Right> sums(geometry.weight_rows - block.row, columns);
  sums.add_products(depth, [&](unsigned first, float* left, float* right) {
    if (x_vectors) {
      copy_x<Left, 4>(geometry, part, first, left);
    } else {
      copy_x<Left, 1>(geometry, part, first, left);
    }
    Right::copy_matrix(right, slopes, first);
    if ((first + kStep) % kThreads == 0) list_windows(first + kStep);
  });

  float* to = args.sums.of(block.member) +
              (block.part * geometry.weight_rows + block.row) * geometry.outputs + output;
  sums.store(
      in_vectors(to, geometry.group_outputs),
      [&](unsigned row) { return to + row * geometry.outputs; },
      [](unsigned /*row*/, float sum) { return sum; });
}

/// Lanes take neighbouring channels of x, of whatever group. The rest of the block's threads share
/// out the windows, and their sums meet in shared memory.
__global__ void __launch_bounds__(kThreads, kOneOutputBlocks)
    conv_weight_gradient_one_output(const WeightGradient args) {
  const Geometry& geometry = args.geometry;
  unsigned member = blockIdx.x;
  const unsigned first = args.blocks.across.peel(member) * args.lanes;
  const unsigned part = args.blocks.parts.peel(member);
  unsigned tap_number = first + (threadIdx.x & (args.lanes - 1));
  const unsigned channel = geometry.group_inputs.peel(tap_number);
  const unsigned group = args.blocks.groups.peel(tap_number);
  const unsigned channels = geometry.group_inputs.value();
  const unsigned row = tap_number * channels + channel;
  const bool exists = row < geometry.weight_rows;
  float sum = 0;
  if (exists) {
    const Tap tap = geometry.tap(tap_number, channel);
    const float* x = args.x.of(member);
    const float* dy = args.dy.of(member) + group;
    const unsigned end = min((part + 1) * args.part_depth, geometry.windows);
    const unsigned turn = kThreads / args.lanes;
#pragma unroll 4
    for (unsigned i = part * args.part_depth + threadIdx.x / args.lanes; i < end; i += turn) {
      const Window window = geometry.window(args.lengths.of(member), i, group);
      const bool inside = is_inside(window, tap, geometry.lines.size);
      sum = fmaf(inside ? x[window.offset + tap.offset] : geometry.fill, dy[i * geometry.outputs],
                 sum);
    }
  }
  auto* of_warps = shared_memory<float>();
  sum = warp_sum(sum, static_cast<int>(args.lanes));
  of_warps[threadIdx.x] = sum;
  __syncthreads();
  if (!exists || threadIdx.x >= args.lanes) return;
  for (unsigned i = threadIdx.x + kWarp; i < kThreads; i += kWarp) sum += of_warps[i];
  args.sums.of(member)[(part * geometry.weight_rows + row) * geometry.outputs + group] = sum;
}

struct PartSums {
  Divisor blocks;  ///< Of one member.
  unsigned parts;
  unsigned count;
  In<float> sums{};  ///< [parts, count]
  Out<float> dweight{};
};

__global__ void __launch_bounds__(kThreads, kOneOutputBlocks)
    conv_weight_gradient_add_parts(const PartSums args) {
  unsigned member = blockIdx.x;
  const unsigned element = args.blocks.peel(member) * kThreads + threadIdx.x;
  if (element >= args.count) return;
  const float* sums = args.sums.of(member) + element;
  float sum = 0;
#pragma unroll 8
  for (unsigned part = 0; part < args.parts; ++part) sum += sums[part * args.count];
  args.dweight.of(member)[element] = sum;
}

/// Cuts the depth of a kernel that has so many blocks for each part.
Kernel in_parts(void (*kernel)(WeightGradient), WeightGradient unbound, Index blocks,
                Index shared_bytes) {
  const Index depth = unbound.geometry.windows;
  const Index most = std::min(ceil_div(kBlocksWanted, blocks), kMostParts);
  const Index wanted = std::clamp<Index>(depth / kShortestPart, 1, most);
  unbound.part_depth = round_up(ceil_div(depth, wanted), kStep);
  unbound.blocks.parts = Divisor(ceil_div(depth, unbound.part_depth));
  const unsigned parts = unbound.blocks.parts.value();
  const unsigned count = unbound.geometry.weight_rows * unbound.geometry.outputs;
  const Index workspace =
      parts == 1 ? 0 : round_up(Index{parts} * count * Index{sizeof(float)}, 256);
  const Divisor sum_blocks(ceil_div(count, kThreads));

  const auto enqueue = [=](const Call& call, const Pack& pack) {
    const auto& gradient = std::get<ConvWeightGradient>(call);
    WeightGradient args = unbound;
    args.x = gradient.x;
    args.lengths = gradient.lengths;
    args.dy = gradient.dy;
    args.sums = parts == 1 ? gradient.dweight : Out<float>{pack.workspace, workspace};
    launch(kernel, {blocks * parts * pack.members, kThreads, shared_bytes}, args, pack.stream);
    if (parts == 1) return;
    launch(conv_weight_gradient_add_parts, {sum_blocks.value() * pack.members, kThreads},
           PartSums{sum_blocks, parts, count, {pack.workspace, workspace}, gradient.dweight},
           pack.stream);
  };
  return {.enqueue = enqueue, .workspace_bytes_per_member = workspace};
}

template <class Tile>
Kernel tiled(const char* name, const ConvShape& shape, WeightGradient args) {
  args.blocks =
      blocks_for<Tile>(args.geometry.weight_rows, shape.outputs / shape.groups, shape.groups);
  Kernel kernel = in_parts(conv_weight_gradient_tiles<Tile>, args, args.blocks.per_member(),
                           Tile::kSharedBytes + kListedWindows * sizeof(Window));
  kernel.name = Tile::label(name);
  kernel.rounds_to_tf32 = Tile::kTf32;
  return kernel;
}

Kernel one_output(const char* name, const ConvShape& shape, WeightGradient args) {
  const auto elements = static_cast<unsigned>(shape.taps() * shape.inputs);
  args.lanes = std::min(std::bit_ceil(elements), 32U);
  args.blocks.across = Divisor(ceil_div(elements, args.lanes));
  args.blocks.groups = Divisor(shape.groups);
  Kernel kernel = in_parts(conv_weight_gradient_one_output, args, args.blocks.across.value(),
                           kThreads * sizeof(float));
  kernel.name = one_output_label(name);
  return kernel;
}

}  // namespace

Kernel weight_gradient(const char* name, const ConvShape& shape, const Target& target) {
  const WeightGradient args{geometry_of(name, shape)};
  if (shape.outputs == shape.groups) return one_output(name, shape, args);
  return with_tile(args.geometry.weight_rows, shape.outputs / shape.groups, target,
                   [&](auto tile) { return tiled<decltype(tile)>(name, shape, args); });
}

}  // namespace products

Kernel kernel_for(const ConvWeightGradient& args, const Target& target) {
  return products::weight_gradient(ConvWeightGradient::name, args.shape, target);
}

}  // namespace covey::kernels::cuda
