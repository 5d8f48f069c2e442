// The reference batch normalisation. Sums over the samples are in double for any Real.
#pragma once

#include <cmath>
#include <vector>

#include "kernels/norm.h"

namespace covey::kernels::reference {

template <class Real>
void compute(const Moments& args) {
  const auto rows = static_cast<double>(args.rows);
  for (Index channel = 0; channel < args.channels; ++channel) {
    const Real* x = args.x.as<Real>() + channel;
    double sum = 0;
    for (Index row = 0; row < args.rows; ++row) sum += x[row * args.channels];
    const double mean = sum / rows;
    double squares = 0;
    for (Index row = 0; row < args.rows; ++row) {
      const double deviation = x[row * args.channels] - mean;
      squares += deviation * deviation;
    }
    args.mean.as<Real>()[channel] = static_cast<Real>(mean);
    args.variance.as<Real>()[channel] = static_cast<Real>(squares / rows);
  }
}

template <class Real>
void compute(const TrackMoments& args) {
  const Real momentum = *args.momentum.as<Real>();
  const Real unbias =
      static_cast<Real>(args.samples) / static_cast<Real>(std::max<Index>(args.samples - 1, 1));
  for (Index channel = 0; channel < args.channels; ++channel) {
    Real& mean = args.running_mean.as<Real>()[channel];
    Real& variance = args.running_variance.as<Real>()[channel];
    mean += momentum * (args.mean.as<Real>()[channel] - mean);
    variance += momentum * (args.variance.as<Real>()[channel] * unbias - variance);
  }
}

/// What BatchNorm and its gradient both compute. An `element` is an index into x.
template <class Real, class Args>
struct Normalized {
  const Args& args;

  Index channel(Index element) const { return element % args.shape.channels; }

  Real deviation(Index element) const {
    return std::sqrt(args.variance.template as<Real>()[channel(element)] + args.shape.epsilon);
  }

  Real n(Index element) const {
    const Real mean = args.mean.template as<Real>()[channel(element)];
    return (args.x.template as<Real>()[element] - mean) / deviation(element);
  }

  Real z(Index element) const {
    const Real affine = n(element) * args.scale.template as<Real>()[channel(element)] +
                        args.shift.template as<Real>()[channel(element)];
    return args.residual ? affine + args.residual.template as<Real>()[element] : affine;
  }

  /// The element that gives y its element `output`.
  Index winner(Index output) const {
    const NormShape& shape = args.shape;
    const Index window = output / shape.channels;
    const Index out_line = window / shape.out_positions();
    const Index line = out_line / shape.out_lines() * shape.lines +
                       out_line % shape.out_lines() * shape.pool_lines;
    const Index corner = line * shape.positions + window % shape.out_positions() * shape.pool;
    Index best = corner * shape.channels + channel(output);
    for (Index tap = 1; tap < shape.pool_lines * shape.pool && !std::isnan(z(best)); ++tap) {
      const Index sample = corner + tap / shape.pool * shape.positions + tap % shape.pool;
      const Index element = sample * shape.channels + channel(output);
      if (!(z(element) <= z(best))) best = element;
    }
    return best;
  }

  /// What is left of a value on the ReLU's lower side.
  Real leaked(Real value) const { return args.slope ? *args.slope.template as<Real>() * value : 0; }
};

template <class Real>
void compute(const BatchNorm& args) {
  const Normalized<Real, BatchNorm> norm{args};
  for (Index i = 0; i < args.shape.out_samples() * args.shape.channels; ++i) {
    const Real z = norm.z(norm.winner(i));
    args.y.as<Real>()[i] = args.shape.relu && z < 0 ? norm.leaked(z) : z;
  }
}

/// The gradient with respect to z, which the contract calls g.
template <class Real>
std::vector<Real> gradient_of_z(const BatchNormGradient& args) {
  const NormShape& shape = args.shape;
  const Normalized<Real, BatchNormGradient> norm{args};
  std::vector<Real> g(shape.samples() * shape.channels);
  for (Index i = 0; i < shape.out_samples() * shape.channels; ++i) {
    const Index winner = norm.winner(i);
    const Real dy = args.dy.as<Real>()[i];
    g[winner] = !shape.relu || norm.z(winner) > 0 ? dy : norm.leaked(dy);
  }
  return g;
}

template <class Real>
void compute(const BatchNormGradient& args) {
  const Index channels = args.shape.channels;
  const auto samples = static_cast<Real>(args.shape.samples());
  const Normalized<Real, BatchNormGradient> norm{args};
  const std::vector<Real> g = gradient_of_z<Real>(args);
  if (args.dresidual) std::ranges::copy(g, args.dresidual.as<Real>());
  for (Index channel = 0; channel < channels; ++channel) {
    double sum = 0;
    double weighted = 0;
    for (Index i = channel; i < std::ssize(g); i += channels) {
      sum += g[i];
      weighted += g[i] * norm.n(i);
    }
    const Real dshift = args.dshift.as<Real>()[channel] = static_cast<Real>(sum);
    const Real dscale = args.dscale.as<Real>()[channel] = static_cast<Real>(weighted);
    const Real gain = args.scale.as<Real>()[channel] / norm.deviation(channel);
    for (Index i = channel; i < std::ssize(g); i += channels) {
      args.dx.as<Real>()[i] = gain * (g[i] - (dshift + norm.n(i) * dscale) / samples);
    }
  }
}

}  // namespace covey::kernels::reference
