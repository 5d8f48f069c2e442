// The convolution: y[window, output] = x[window, (tap, input)] weight[(tap, input), output].
//
// A block lists its tile's windows in shared memory once. In each step a thread then works out one
// tap, and adds it to the windows whose pieces it copies. With one output to a group, a tile would
// be all but empty and memory sets the pace, so a few lanes share each dot product instead.
//
// The sums start from the bias and the residual. For the moments, a tile sums its columns while
// they are still in registers, so that y is not read again.
#include <algorithm>
#include <bit>

#include "kernels/cuda/elementwise.cuh"
#include "kernels/cuda/families.h"
#include "kernels/cuda/product.cuh"
#include "kernels/cuda/product_indices.cuh"
#include "kernels/cuda/products.h"
#include "kernels/cuda/sums.cuh"

namespace covey::kernels::cuda {
namespace products {
namespace {

struct Forward {
  Geometry geometry;
  Blocks blocks;
  bool relu;
  unsigned lanes = 1;  ///< That share a dot product, where there is one output.
  In<float> x{};
  In<std::int32_t> lengths{};
  In<float> weight{};
  In<float> bias{};
  In<float> residual{};
  In<float> slope{};
  Out<float> y{};
  Parts moments{};  ///< One for each tile down, if the tiles are to find them.
};

template <class Layout, unsigned Width>
__device__ __forceinline__ void copy_x(const Geometry& geometry, const float* x,
                                       const Window* windows, unsigned first, float* step) {
  const unsigned term = first + Layout::template own_term<Width>();
  const Tap tap = geometry.tap_of_row(term);
  const float fill = term < geometry.weight_rows ? geometry.fill : 0.0F;
  Layout::template copy<Width>(step, x, [&](unsigned row) {
    const auto window = load_vector<Window>(windows + row);
    return Piece{window.offset + tap.offset, is_inside(window, tap, geometry.lines.size), fill};
  });
}

template <class Tile>
__global__ void __launch_bounds__(kThreads, Tile::kResidentBlocks) conv_tiles(const Forward args) {
  using Left = typename Tile::LeftAlong;
  using Right = typename Tile::RightAcross;
  const Geometry& geometry = args.geometry;
  const Block block = args.blocks.own(Tile::kRows, Tile::kColumns);
  const unsigned output = block.group * geometry.group_outputs.value() + block.column;
  const unsigned columns = geometry.group_outputs.value() - block.column;
  const float* x = args.x.of(block.member);
  const float* weight = args.weight.of(block.member);
  const bool x_vectors = in_vectors(x, geometry.group_inputs);
  const Matrix weights{weight,  output,           geometry.weight_rows,
                       columns, geometry.outputs, in_vectors(weight, geometry.group_outputs)};

  auto* windows = Tile::template tables<Window>();
  if (threadIdx.x < Tile::kRows) {
    windows[threadIdx.x] =
        geometry.window(args.lengths.of(block.member), block.row + threadIdx.x, block.group);
  }
  Sums<Tile, Left, Right> sums(geometry.windows - block.row, columns,
                               args.bias ? args.bias.of(block.member) + output : nullptr);
  const unsigned corner = block.row * geometry.outputs + output;
  if (args.residual) {
    const float* residual = args.residual.of(block.member) + corner;
    sums.add(residual, geometry.outputs, in_vectors(residual, geometry.group_outputs));
  }
  sums.add_products(geometry.weight_rows, [&](unsigned first, float* left, float* right) {
    if (x_vectors) {
      copy_x<Left, 4>(geometry, x, windows, first, left);
    } else {
      copy_x<Left, 1>(geometry, x, windows, first, left);
    }
    Right::copy_matrix(right, weights, first);
  });

  if (args.relu) sums.apply(Rectifier(true, args.slope.of(block.member)));
  float* y = args.y.of(block.member) + corner;
  sums.store(
      in_vectors(y, geometry.group_outputs),
      [&](unsigned row) { return y + row * geometry.outputs; },
      [](unsigned /*row*/, float sum) { return sum; });
  if (args.moments.count == 0) return;
  const SumPair total = sums.column_sums();
  if (threadIdx.x < min(columns, Tile::kColumns)) {
    args.moments.store(block.member, block.row / Tile::kRows, output + threadIdx.x, total);
  }
}

/// Adds this lane's share of one tap: four channels of every 4 * lanes. `x` is null outside the
/// row.
__device__ __forceinline__ float add_tap(const Forward& args, const float* x, bool vectors,
                                         const float* weight, float sum) {
  const Geometry& geometry = args.geometry;
  const unsigned channels = geometry.group_inputs.value();
  const unsigned pitch = geometry.outputs;
  for (unsigned c = (threadIdx.x & (args.lanes - 1)) * 4; c < channels; c += args.lanes * 4) {
    if (vectors && x != nullptr) {
      const float4 four = load4(x + c);
      sum = fmaf(four.x, weight[c * pitch], sum);
      sum = fmaf(four.y, weight[(c + 1) * pitch], sum);
      sum = fmaf(four.z, weight[(c + 2) * pitch], sum);
      sum = fmaf(four.w, weight[(c + 3) * pitch], sum);
    } else {
      for (unsigned i = c; i < min(c + 4, channels); ++i) {
        sum = fmaf(x != nullptr ? x[i] : geometry.fill, weight[i * pitch], sum);
      }
    }
  }
  return sum;
}

/// Neighbouring teams of lanes take neighbouring elements of y, and so neighbouring channels of x.
__global__ void __launch_bounds__(kThreads, kOneOutputBlocks) conv_one_output(const Forward args) {
  const Geometry& geometry = args.geometry;
  unsigned member = blockIdx.x;
  const unsigned element =
      args.blocks.down.peel(member) * (kThreads / args.lanes) + threadIdx.x / args.lanes;
  unsigned number = element;
  const unsigned group = args.blocks.groups.peel(number);
  const bool exists = number < geometry.windows;
  float sum = 0;
  if (exists) {
    const Window window = geometry.window(args.lengths.of(member), number, group);
    const unsigned channels = geometry.group_inputs.value();
    const float* x = args.x.of(member);
    const float* weight = args.weight.of(member) + group;
    const bool vectors = in_vectors(x, geometry.group_inputs);
    for (unsigned row = 0, i = 0; row < geometry.weight_rows; row += channels, ++i) {
      const Tap tap = geometry.tap(i, 0);
      const bool inside = is_inside(window, tap, geometry.lines.size);
      sum = add_tap(args, inside ? x + (window.offset + tap.offset) : nullptr, vectors,
                    weight + row * geometry.outputs, sum);
    }
  }
  sum = warp_sum(sum, 1, static_cast<int>(args.lanes / 2));
  if (!exists || (threadIdx.x & (args.lanes - 1)) != 0) return;
  if (args.bias) sum += args.bias.of(member)[group];
  if (args.residual) sum += args.residual.of(member)[element];
  args.y.of(member)[element] = Rectifier(args.relu, args.slope.of(member))(sum);
}

auto enqueuer(void (*kernel)(Forward), const Forward& unbound, Index blocks, Index shared_bytes) {
  return [=](const Call& call, const Pack& pack) {
    const auto& conv = std::get<Conv>(call);
    Forward args = unbound;
    args.x = conv.x;
    args.lengths = conv.lengths;
    args.weight = conv.weight;
    args.bias = conv.bias;
    args.residual = conv.residual;
    args.slope = conv.slope;
    args.y = conv.y;
    const Totals moments = moments_of(args.geometry.windows, conv.mean, conv.variance);
    args.moments = conv.moments ? unbound.moments.bound(moments, pack) : Parts{};
    launch(kernel, {blocks * pack.members, kThreads, shared_bytes}, args, pack.stream);
    enqueue_totals(args.moments, pack);
  };
}

template <class Tile>
Kernel tiled(const char* name, const Conv& conv, Forward args) {
  const ConvShape& shape = conv.shape;
  args.blocks = blocks_for<Tile>(shape.windows(), shape.outputs / shape.groups, shape.groups);
  if (conv.moments) {
    args.moments = {static_cast<int>(args.blocks.down.value()), static_cast<int>(shape.outputs)};
  }
  return {.name = Tile::label(name),
          .enqueue = enqueuer(conv_tiles<Tile>, args, args.blocks.per_member(),
                              Tile::kSharedBytes + Tile::kRows * sizeof(Window)),
          .workspace_bytes_per_member = args.moments.workspace_bytes(),
          .rounds_to_tf32 = Tile::kTf32};
}

Kernel one_output(const char* name, const ConvShape& shape, Forward args) {
  args.lanes = std::bit_floor(std::clamp(args.geometry.group_inputs.value() / 4, 1U, 32U));
  const Index blocks = ceil_div(shape.windows() * shape.groups, kThreads / args.lanes);
  args.blocks.groups = Divisor(shape.groups);
  args.blocks.down = Divisor(blocks);
  return {.name = one_output_label(name), .enqueue = enqueuer(conv_one_output, args, blocks, 0)};
}

}  // namespace

Kernel forward(const char* name, const Conv& conv, const Target& target) {
  const ConvShape& shape = conv.shape;
  const Forward args{geometry_of(name, shape), {}, conv.relu};
  if (shape.outputs == shape.groups) {
    const Kernel kernel = one_output(name, shape, args);
    return conv.moments ? followed_by_moments(kernel, shape) : kernel;
  }
  return with_tile(shape.windows(), shape.outputs / shape.groups, target,
                   [&](auto tile) { return tiled<decltype(tile)>(name, conv, args); });
}

}  // namespace products

Kernel kernel_for(const Conv& args, const Target& target) {
  return products::forward(Conv::name, args, target);
}

}  // namespace covey::kernels::cuda
