// Mean losses and their gradients. A block sums one member's loss: each thread adds up every so
// many quads, and shuffles add up the threads. Its width depends on the count alone, and for a
// batch of up to 512 it is one warp, which needs no barrier. The gradient is tiled by quads.cuh.
//
// For the softmax, a team of up to 32 lanes shares each list of logits. They read it again from the
// cache for each pass, so a list may have any length.
#include "kernels/cuda/families.h"
#include "kernels/cuda/loss.cuh"
#include "kernels/cuda/quads.cuh"
#include "kernels/cuda/sums.cuh"

namespace covey::kernels::cuda {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kElementsPerThread = 16;

__global__ void __launch_bounds__(kMostThreads) mean_loss(const Loss args) {
  const float* outputs = args.output.of(blockIdx.x);
  const float* targets = args.target.of(blockIdx.x);
  const auto count = static_cast<int>(args.count);
  float sum = 0;
  for (int i = 4 * static_cast<int>(threadIdx.x); i < count;
       i += 4 * static_cast<int>(blockDim.x)) {
    const int left = count - i;
    const float4 output = load_quad(outputs + i, left);
    const float4 target = load_quad(targets + i, left);
    sum += loss_term(args.kind, output.x, target.x);
    if (left > 1) sum += loss_term(args.kind, output.y, target.y);
    if (left > 2) sum += loss_term(args.kind, output.z, target.z);
    if (left > 3) sum += loss_term(args.kind, output.w, target.w);
  }
  sum = block_sum(sum, shared_memory<float>());
  if (threadIdx.x == 0) *args.loss.of(blockIdx.x) = sum / static_cast<float>(count);
}

__global__ void __launch_bounds__(kQuadThreads) loss_gradient(const QuadJob<LossGradient> job) {
  const LossGradient& args = job.args;
  const int member = job.quads.member();
  const float scale = *args.dloss.of(member) / static_cast<float>(args.count);
  const auto slope = [&](float output, float target) {
    return scale * loss_slope(args.kind, output, target);
  };
  job.quads.write(args.doutput.of(member), [&](int i, int left) {
    const float4 output = load_quad(args.output.of(member) + i, left);
    const float4 target = load_quad(args.target.of(member) + i, left);
    return float4{slope(output.x, target.x), slope(output.y, target.y), slope(output.z, target.z),
                  slope(output.w, target.w)};
  });
}

/// How a member's lists of logits are dealt out to teams of lanes.
struct Teams {
  explicit Teams(const SoftmaxShape& shape)
      : classes(narrow_count(shape.classes)),
        lists(narrow_count(shape.count()) / classes),
        lanes(std::min<int>(std::bit_ceil(static_cast<unsigned>(ceil_div(classes, 4))), kWarp)),
        threads(whole_warps(Index{lists} * lanes, kMostThreads)),
        blocks(static_cast<int>(ceil_div(lists, threads / lanes))),
        by_blocks(blocks),
        by_votes(shape.votes) {}

  int classes;
  int lists;
  int lanes;
  int threads;
  int blocks;  ///< For one member.
  Radix by_blocks;
  Radix by_votes;
};

/// A lane's view of its team's list. The whole warp must make one.
struct Softmax {
  __device__ __forceinline__ Softmax(const Teams& teams, In<float> all_logits, In<float> labels)
      : member(teams.by_blocks.split(blockIdx.x).high),
        block(teams.by_blocks.split(blockIdx.x).low),
        lane(static_cast<int>(threadIdx.x) & (teams.lanes - 1)) {
    const int list =
        block * (teams.threads / teams.lanes) + static_cast<int>(threadIdx.x) / teams.lanes;
    if (list < teams.lists) {
      offset = list * teams.classes;
      classes = teams.classes;
      const float given = labels.of(member)[teams.by_votes.split(list).high];
      const bool valid =
          given >= 0 && given < static_cast<float>(classes) && given == floorf(given);
      if (valid) label = static_cast<int>(given);
    }
    logits = all_logits.of(member) + offset;
    for (int i = lane; i < classes; i += teams.lanes) largest = fmaxf(largest, logits[i]);
    for (int distance = teams.lanes / 2; distance >= 1; distance /= 2) {
      largest = fmaxf(largest, __shfl_xor_sync(kAllLanes, largest, distance));
    }
    for (int i = lane; i < classes; i += teams.lanes) sum += power(i);
    sum = warp_sum(sum, 1, teams.lanes / 2);
  }

  __device__ __forceinline__ float power(int i) const { return expf(logits[i] - largest); }

  int member;
  int block;
  int lane;
  int offset = 0;
  int classes = 0;  ///< 0 for a team without a list.
  int label = -1;   ///< -1 if it is no class's number.
  const float* logits = nullptr;
  float largest = -INFINITY;
  float sum = 0;  ///< Of the powers.
};

struct SoftmaxJob {
  SoftmaxLoss args;
  Teams teams;
  Parts parts;
};

__global__ void __launch_bounds__(kMostThreads) softmax_loss(const SoftmaxJob job) {
  const Softmax own(job.teams, job.args.logits, job.args.labels);
  float loss = 0;
  if (own.classes > 0 && own.lane == 0) {
    loss = own.label < 0 ? NAN : logf(own.sum) + (own.largest - own.logits[own.label]);
  }
  loss = block_sum(loss, shared_memory<float>());
  if (threadIdx.x == 0) job.parts.store(own.member, own.block, 0, {loss, 0});
}

struct SoftmaxGradientJob {
  SoftmaxLossGradient args;
  Teams teams;
};

__global__ void __launch_bounds__(kMostThreads)
    softmax_loss_gradient(const SoftmaxGradientJob job) {
  const SoftmaxLossGradient& args = job.args;
  const Softmax own(job.teams, args.logits, args.labels);
  const float scale = *args.dloss.of(own.member) / static_cast<float>(args.shape.rows);
  const float share = 1 / own.sum;
  float* dlogits = args.dlogits.of(own.member) + own.offset;
  for (int i = own.lane; i < own.classes; i += job.teams.lanes) {
    dlogits[i] = fmaf(own.power(i), share, i == own.label ? -1.0F : 0.0F) * scale;
  }
}

}  // namespace

Kernel kernel_for(const Loss& args, const Target& /*target*/) {
  const int threads =
      whole_warps(ceil_div(narrow_count(args.count), kElementsPerThread), kMostThreads);
  return {.name = Loss::name, .enqueue = [threads](const Call& call, const Pack& pack) {
            launch(mean_loss, {pack.members, threads, block_sum_bytes(threads)},
                   std::get<Loss>(call), pack.stream);
          }};
}

Kernel kernel_for(const LossGradient& args, const Target& /*target*/) {
  return quad_kernel(loss_gradient, {args, Quads(args.count)});
}

Kernel kernel_for(const SoftmaxLoss& args, const Target& /*target*/) {
  const Teams teams(args.shape);
  const Parts parts{.count = teams.blocks, .columns = 1};
  const auto enqueue = [teams, parts](const Call& call, const Pack& pack) {
    const auto& loss = std::get<SoftmaxLoss>(call);
    const Totals mean{.divisor = static_cast<double>(loss.shape.rows), .first = loss.loss};
    const SoftmaxJob job{loss, teams, parts.bound(mean, pack)};
    launch(softmax_loss,
           {pack.members * teams.blocks, teams.threads, block_sum_bytes(teams.threads)}, job,
           pack.stream);
    enqueue_totals(job.parts, pack);
  };
  return {SoftmaxLoss::name, enqueue, parts.workspace_bytes()};
}

Kernel kernel_for(const SoftmaxLossGradient& args, const Target& /*target*/) {
  const Teams teams(args.shape);
  return {.name = SoftmaxLossGradient::name,
          .enqueue = [teams](const Call& call, const Pack& pack) {
            launch(softmax_loss_gradient, {pack.members * teams.blocks, teams.threads},
                   SoftmaxGradientJob{std::get<SoftmaxLossGradient>(call), teams}, pack.stream);
          }};
}

}  // namespace covey::kernels::cuda
