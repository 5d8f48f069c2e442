// Batch normalisation and its gradient, tiled by bands.cuh over the samples, or over the windows of
// the pool.
//
// The gradient goes through x and dy twice: for its two sums, and then for dx. A block that has
// whole columns does both in one launch. Otherwise the bands' sums are added up between two.
#include "kernels/cuda/norm.cuh"

#include "kernels/cuda/families.h"

namespace covey::kernels::cuda {
namespace {

/// The gradient holds seven constants for each of four channels, beside the loads under way.
constexpr int kNormGradientBlocks = 2;

/// A thread's quad of columns in a member's tensors, whose rows are samples.
struct OwnColumns {
  Bands::Place place;
  int channels;

  __device__ __forceinline__ float4 load(In<float> view, int sample) const {
    if (!view) return {};
    return load_quad(view.of(place.member) + (sample * channels + place.column), place.left);
  }

  __device__ __forceinline__ void store(Out<float> view, int sample, float4 quad) const {
    if (!view) return;
    store_quad(view.of(place.member) + (sample * channels + place.column), quad, place.left);
  }
};

struct NormJob {
  BatchNorm args;
  Bands bands;
  NormWindows windows;
};

template <bool Pools>
__global__ void __launch_bounds__(kBandThreads, kBandBlocks) batch_norm(const NormJob job) {
  const BatchNorm& args = job.args;
  const OwnColumns own{job.bands.place(), static_cast<int>(args.shape.channels)};
  const Normaliser normaliser(args, own.place);
  const auto x_at = [&](int sample) { return own.load(args.x, sample); };
  const auto store = [&](int sample, float4 z) {
    own.store(args.y, sample, each(normaliser.rectifier, z));
  };
  if constexpr (Pools) {
    const auto locate = [&](int number) { return job.windows.at(number); };
    job.bands.each_row<1>(own.place, locate, [&](int /*row*/, const NormWindows::Window& window) {
      if (window.output < 0) return;
      store(window.output, normaliser.z(Winners::of(job.windows, window, normaliser, x_at).x));
    });
  } else {
    struct Inputs {
      float4 x, residual;
    };
    job.bands.each_row<2>(
        own.place,
        [&](int sample) { return Inputs{x_at(sample), own.load(args.residual, sample)}; },
        [&](int sample, const Inputs& in) { store(sample, normaliser.z(in.x, in.residual)); });
  }
}

struct NormGradientJob {
  BatchNormGradient args;
  Bands bands;
  NormWindows windows;
  Parts parts{};
  bool sums = true;     ///< Whether this launch finds dshift and dscale, ...
  bool spreads = true;  ///< ... and whether it finds dx.
};

/// What a row of the bands sends back.
struct Reached {
  Winners winners;  ///< Without a pool, the sample itself.
  float4 residual;
  float4 dy;
};

/// `use(row, winners, g)` for each of the thread's rows.
template <bool Pools, class Use>
__device__ __forceinline__ void each_gradient(const NormGradientJob& job, const OwnColumns& own,
                                              const Normaliser& normaliser, Use use) {
  const BatchNormGradient& args = job.args;
  const auto x_at = [&](int sample) { return own.load(args.x, sample); };
  const auto load = [&](int row) -> Reached {
    if constexpr (Pools) {
      const NormWindows::Window window = job.windows.at(row);
      if (window.output < 0) return {};
      const float4 dy = own.load(args.dy, window.output);
      return {Winners::of(job.windows, window, normaliser, x_at), {}, dy};
    } else {
      return {{x_at(row)}, own.load(args.residual, row), own.load(args.dy, row)};
    }
  };
  job.bands.each_row<Pools ? 1 : 4>(own.place, load, [&](int row, const Reached& reached) {
    const auto passed = [&](float z, float dy) { return normaliser.rectifier.gradient(z, dy); };
    use(row, reached.winners,
        each(passed, normaliser.z(reached.winners.x, reached.residual), reached.dy));
  });
}

template <bool Pools>
__device__ __forceinline__ void sum_gradient(const NormGradientJob& job, const OwnColumns& own,
                                             const Normaliser& normaliser) {
  float4 sums{};
  float4 products{};
  each_gradient<Pools>(job, own, normaliser, [&](int /*row*/, const Winners& winners, float4 g) {
    sums = each([](float sum, float term) { return sum + term; }, sums, g);
    products = each([](float a, float b, float sum) { return fmaf(a, b, sum); }, g,
                    normaliser.deviation(winners.x), products);
  });
  job.bands.add_up(own.place, job.parts, [&](int i) {
    return SumPair{element(sums, i), element(products, i) * element(normaliser.inverse, i)};
  });
}

template <bool Pools>
__device__ __forceinline__ void spread_gradient(const NormGradientJob& job, const OwnColumns& own,
                                                const Normaliser& normaliser) {
  const BatchNormGradient& args = job.args;
  const float share = -1 / static_cast<float>(args.shape.samples());
  const auto total = [&](Out<float> view) {
    return own.load({view.address, view.member_stride}, 0);
  };
  const float4 level = each([&](float dshift) { return dshift * share; }, total(args.dshift));
  const float4 tilt = each([&](float dscale, float inverse) { return dscale * share * inverse; },
                           total(args.dscale), normaliser.inverse);
  const auto store = [&](int sample, float4 x, float4 g) {
    const auto dx = [](float gain, float own_g, float deviation, float slope, float offset) {
      return gain * (own_g + fmaf(deviation, slope, offset));
    };
    own.store(args.dx, sample, each(dx, normaliser.gain, g, normaliser.deviation(x), tilt, level));
  };
  each_gradient<Pools>(job, own, normaliser, [&](int row, const Winners& winners, float4 g) {
    if constexpr (Pools) {
      const auto x_at = [&](int sample) { return own.load(args.x, sample); };
      job.windows.each_sample(job.windows.at(row), x_at, [&](int sample, float4 x) {
        const auto if_won = [&](int winner, float value) {
          return winner == sample ? value : 0.0F;
        };
        store(sample, x, each(if_won, winners.sample, g));
      });
    } else {
      store(row, winners.x, g);
      own.store(args.dresidual, row, g);
    }
  });
}

template <bool Pools>
__global__ void __launch_bounds__(kBandThreads, kNormGradientBlocks)
    batch_norm_gradient(const NormGradientJob job) {
  const OwnColumns own{job.bands.place(), static_cast<int>(job.args.shape.channels)};
  const Normaliser normaliser(job.args, own.place);
  if (job.sums) sum_gradient<Pools>(job, own, normaliser);
  if (job.sums && job.spreads) __syncthreads();  // The block reads the totals that it stored.
  if (job.spreads && own.place.left > 0) spread_gradient<Pools>(job, own, normaliser);
}

Bands bands_of(const NormShape& shape) { return {NormWindows::count(shape), shape.channels}; }

}  // namespace

Kernel kernel_for(const BatchNorm& args, const Target& /*target*/) {
  const NormJob unbound{args, bands_of(args.shape), NormWindows(args.shape)};
  const auto enqueue = [unbound](const Call& call, const Pack& pack) {
    NormJob job = unbound;
    job.args = std::get<BatchNorm>(call);
    launch(job.args.shape.pools() ? batch_norm<true> : batch_norm<false>,
           job.bands.grid(pack.members), job, pack.stream);
  };
  return {BatchNorm::name, enqueue};
}

Kernel kernel_for(const BatchNormGradient& args, const Target& /*target*/) {
  const NormGradientJob unbound{args, bands_of(args.shape), NormWindows(args.shape)};
  const auto enqueue = [unbound](const Call& call, const Pack& pack) {
    NormGradientJob job = unbound;
    job.args = std::get<BatchNormGradient>(call);
    job.parts =
        job.bands.parts().bound({.first = job.args.dshift, .second = job.args.dscale}, pack);
    job.spreads = job.parts.count == 1;
    const auto kernel =
        job.args.shape.pools() ? batch_norm_gradient<true> : batch_norm_gradient<false>;
    launch(kernel, job.bands.summing_grid(pack.members), job, pack.stream);
    if (job.spreads) return;
    enqueue_totals(job.parts, pack);
    job.sums = false;
    job.spreads = true;
    launch(kernel, job.bands.grid(pack.members), job, pack.stream);
  };
  return {BatchNormGradient::name, enqueue, unbound.bands.parts().workspace_bytes()};
}

}  // namespace covey::kernels::cuda
