// Jittering images and boxes, and the region loss. A thread takes one pixel, one box or one
// prediction. Its neighbours take the next ones, so the cache joins their reads and writes.
#include "kernels/cuda/families.h"
#include "kernels/cuda/indexing.cuh"
#include "kernels/cuda/sums.cuh"
#include "kernels/detection_steps.h"

namespace covey::kernels::cuda {
namespace {

constexpr int kItemsPerBlock = 256;

/// How one member's pixels, boxes or predictions are dealt out to threads.
struct Items {
  explicit Items(Index all)
      : count(narrow_count(all)),
        threads(whole_warps(all, kItemsPerBlock)),
        blocks(static_cast<int>(ceil_div(all, threads))),
        by_blocks(blocks) {}

  __device__ __forceinline__ int member() const { return by_blocks.split(blockIdx.x).high; }
  __device__ __forceinline__ int block() const { return by_blocks.split(blockIdx.x).low; }
  /// It may lie past the count.
  __device__ __forceinline__ int own() const {
    return block() * threads + static_cast<int>(threadIdx.x);
  }

  int count;
  int threads;
  int blocks;  ///< For one member.
  Radix by_blocks;
};

template <class Args>
struct ItemJob {
  Args args;
  Items items;
};

template <class Args>
Kernel item_kernel(void (*function)(ItemJob<Args>), Index count) {
  const Items items(count);
  return {.name = Args::name, .enqueue = [=](const Call& call, const Pack& pack) {
            launch(function, {pack.members * items.blocks, items.threads},
                   ItemJob<Args>{std::get<Args>(call), items}, pack.stream);
          }};
}

__global__ void __launch_bounds__(kItemsPerBlock) jitter_images(const ItemJob<JitterImages> job) {
  const JitterImages& args = job.args;
  const int pixel = job.items.own();
  if (pixel >= job.items.count) return;
  const int member = job.items.member();
  const auto lines = static_cast<int>(args.window.lines);
  const auto positions = static_cast<int>(args.window.positions);
  const auto channels = static_cast<int>(args.channels);
  const int stacked_line = pixel / positions;
  const int row = stacked_line / lines;
  const JitterDraw draw = args.window.draw(*args.cursor.of(member), row);
  const detection::Taps down = detection::taps_of(draw.down, stacked_line % lines);
  const detection::Taps across = detection::taps_of(draw.across, pixel % positions);
  const Index width = Index{positions} * channels;
  const float* upper = args.x.of(member) + (row * lines + down.first) * width;
  const float* lower = args.x.of(member) + (row * lines + down.second) * width;
  const auto sample = [&](int channel) {
    const auto blended = [&](int position) {
      const int i = position * channels + channel;
      return down.first_weight * upper[i] + down.second_weight * lower[i];
    };
    return across.first_weight * blended(across.first) +
           across.second_weight * blended(across.second);
  };
  detection::color_pixel(draw, args.normal.of(member), channels, down.cover() * across.cover(),
                         sample, args.y.of(member) + Index{pixel} * channels);
}

__global__ void __launch_bounds__(kItemsPerBlock) jitter_boxes(const ItemJob<JitterBoxes> job) {
  const JitterBoxes& args = job.args;
  const int slot = job.items.own();
  if (slot >= job.items.count) return;
  const int member = job.items.member();
  const Index first = Index{slot} * BoxField::count;
  detection::move_box(
      args.window.draw(*args.cursor.of(member), slot / static_cast<int>(args.slots)),
      args.boxes.of(member) + first, args.moved.of(member) + first);
}

__global__ void __launch_bounds__(kItemsPerBlock) region_targets(const ItemJob<RegionTargets> job) {
  const int prediction = job.items.own();
  if (prediction >= job.items.count) return;
  detection::find_target(job.args, job.items.member(), prediction);
}

struct RegionLossJob {
  RegionLoss args;
  Items items;
  Parts parts;
};

__global__ void __launch_bounds__(kItemsPerBlock) region_loss(const RegionLossJob job) {
  const int prediction = job.items.own();
  const int member = job.items.member();
  float loss = prediction < job.items.count ? detection::loss_of(job.args, member, prediction) : 0;
  loss = block_sum(loss, shared_memory<float>());
  if (threadIdx.x == 0) job.parts.store(member, job.items.block(), 0, {loss, 0});
}

__global__ void __launch_bounds__(kItemsPerBlock)
    region_loss_gradient(const ItemJob<RegionLossGradient> job) {
  const int prediction = job.items.own();
  if (prediction >= job.items.count) return;
  detection::find_gradient(job.args, job.items.member(), prediction);
}

}  // namespace

Kernel kernel_for(const JitterImages& args, const Target& /*target*/) {
  return item_kernel(jitter_images, args.batch * args.window.lines * args.window.positions);
}

Kernel kernel_for(const JitterBoxes& args, const Target& /*target*/) {
  return item_kernel(jitter_boxes, args.batch * args.slots);
}

Kernel kernel_for(const RegionTargets& args, const Target& /*target*/) {
  return item_kernel(region_targets, args.shape.predictions());
}

Kernel kernel_for(const RegionLoss& args, const Target& /*target*/) {
  const Items items(args.shape.predictions());
  const Parts parts{.count = items.blocks, .columns = 1};
  const auto enqueue = [items, parts](const Call& call, const Pack& pack) {
    const auto& loss = std::get<RegionLoss>(call);
    const Totals mean{.divisor = static_cast<double>(loss.shape.rows), .first = loss.loss};
    const RegionLossJob job{loss, items, parts.bound(mean, pack)};
    launch(region_loss,
           {pack.members * items.blocks, items.threads, block_sum_bytes(items.threads)}, job,
           pack.stream);
    enqueue_totals(job.parts, pack);
  };
  return {RegionLoss::name, enqueue, parts.workspace_bytes()};
}

Kernel kernel_for(const RegionLossGradient& args, const Target& /*target*/) {
  return item_kernel(region_loss_gradient, args.shape.predictions());
}

}  // namespace covey::kernels::cuda
