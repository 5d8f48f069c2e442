// Functions of one or two tensors, tiled by quads.cuh. The op is the same for a whole launch, so
// choosing it costs no divergence and hides behind the memory traffic.
#include "kernels/cuda/elementwise.cuh"
#include "kernels/cuda/epilogue.h"
#include "kernels/cuda/families.h"
#include "kernels/cuda/quads.cuh"

namespace covey::kernels::cuda {
namespace {

// Without this bound, ptxas spills on sm_80 to stay within 32 registers.
constexpr int kLeastBlocks = 4;

__global__ void __launch_bounds__(kQuadThreads, kLeastBlocks) unary(const QuadJob<Unary> job) {
  const Unary& args = job.args;
  const int member = job.quads.member();
  job.quads.write(args.y.of(member), [&](int i, int left) {
    const float4 x = load_quad(args.x.of(member) + i, left);
    return float4{evaluate(args.op, x.x), evaluate(args.op, x.y), evaluate(args.op, x.z),
                  evaluate(args.op, x.w)};
  });
}

__global__ void __launch_bounds__(kQuadThreads, kLeastBlocks) binary(const QuadJob<Binary> job) {
  const Binary& args = job.args;
  const int member = job.quads.member();
  job.quads.write(args.y.of(member), [&](int i, int left) {
    const float4 a = load_quad(args.a.of(member) + i, left);
    const float4 b = load_quad(args.b.of(member) + i, left);
    return float4{evaluate(args.op, a.x, b.x), evaluate(args.op, a.y, b.y),
                  evaluate(args.op, a.z, b.z), evaluate(args.op, a.w, b.w)};
  });
}

__global__ void __launch_bounds__(kQuadThreads, kLeastBlocks) leak(const QuadJob<Leak> job) {
  const Leak& args = job.args;
  const int member = job.quads.member();
  const float slope = *args.slope.of(member);
  job.quads.write(args.y.of(member), [&](int i, int left) {
    return each([&](float x, float gate) { return gate > 0 ? x : slope * x; },
                load_quad(args.x.of(member) + i, left), load_quad(args.gate.of(member) + i, left));
  });
}

__global__ void __launch_bounds__(kQuadThreads, kLeastBlocks)
    library_epilogue(const QuadJob<Epilogue> job) {
  const Epilogue& args = job.args;
  const int member = job.quads.member();
  const Rectifier rectifier(args.relu, args.slope.of(member));
  float* y = args.y.of(member);
  job.quads.write_rows(y, [&](int row, int column, int count) {
    const int i = row * static_cast<int>(args.channels) + column;
    const auto term = [&](In<float> view, int at) {
      return view ? load_quad(view.of(member) + at, count) : float4{};
    };
    return each([&](float sum, float bias, float other) { return rectifier(sum + bias + other); },
                load_quad(y + i, count), term(args.bias, column), term(args.residual, i));
  });
}

}  // namespace

Kernel kernel_for(const Unary& args, const Target& /*target*/) {
  return quad_kernel(unary, {args, Quads(args.count)});
}

Kernel kernel_for(const Binary& args, const Target& /*target*/) {
  return quad_kernel(binary, {args, Quads(args.count)});
}

Kernel kernel_for(const Leak& args, const Target& /*target*/) {
  return quad_kernel(leak, {args, Quads(args.count)});
}

void enqueue_epilogue(const Epilogue& args, const Pack& pack) {
  const QuadJob<Epilogue> job{args, Quads(args.rows, args.channels)};
  launch(library_epilogue, job.quads.grid(pack.members, 0), job, pack.stream);
}

}  // namespace covey::kernels::cuda
