// The reference convolution and its gradients: three uses of one list of products.
#pragma once

#include "kernels/conv.h"

namespace covey::kernels::reference {

/// One product of a convolution, as the place of an element in each tensor.
struct ConvTerm {
  bool inside = false;  ///< If not, `x` means nothing and the input counts as the fill.
  Index x = 0;
  Index weight = 0;
  Index y = 0;
};

/// The products of one tap of one window. `pixel` counts the places of x, without its channels.
template <class Visit>
void for_each_channel(const ConvShape& shape, bool inside, Index pixel, Index tap, Index window,
                      Visit& visit) {
  const Index group_inputs = shape.inputs / shape.groups;
  const Index group_outputs = shape.outputs / shape.groups;
  for (Index input = 0; input < shape.inputs; ++input) {
    const Index first = input / group_inputs * group_outputs;
    const Index weight_row = tap * group_inputs + input % group_inputs;
    for (Index output = first; output < first + group_outputs; ++output) {
      visit(ConvTerm{.inside = inside,
                     .x = pixel * shape.inputs + input,
                     .weight = weight_row * shape.outputs + output,
                     .y = window * shape.outputs + output});
    }
  }
}

template <class Visit>
void for_each_term(const ConvShape& shape, const std::int32_t* lengths, Visit visit) {
  const Index out_positions = shape.out_positions();
  const Index out_lines = shape.out_lines();
  for (Index window = 0; window < shape.windows(); ++window) {
    const Index row = window / out_positions / out_lines;
    const Index top = window / out_positions % out_lines * shape.line_stride - shape.line_padding;
    const Index left = window % out_positions * shape.stride - shape.padding;
    const Index extent = shape.extent.of(lengths, row, shape.positions);
    for (Index tap = 0; tap < shape.taps(); ++tap) {
      const Index line = top + tap / shape.kernel * shape.line_dilation;
      const Index position = left + tap % shape.kernel * shape.dilation;
      const bool inside = line >= 0 && line < shape.lines && position >= 0 && position < extent;
      const Index pixel = (row * shape.lines + line) * shape.positions + position;
      for_each_channel(shape, inside, pixel, tap, window, visit);
    }
  }
}

/// The mean and the variance of each channel of y.
template <class Real>
void compute_moments(const Conv& args) {
  const Index windows = args.shape.windows();
  const Index outputs = args.shape.outputs;
  for (Index output = 0; output < outputs; ++output) {
    const Real* y = args.y.as<Real>() + output;
    double sum = 0;
    for (Index i = 0; i < windows; ++i) sum += y[i * outputs];
    const double mean = sum / windows;
    double squares = 0;
    for (Index i = 0; i < windows; ++i) {
      squares += (y[i * outputs] - mean) * (y[i * outputs] - mean);
    }
    args.mean.as<Real>()[output] = mean;
    args.variance.as<Real>()[output] = squares / windows;
  }
}

template <class Real>
void compute(const Conv& args) {
  const ConvShape& shape = args.shape;
  const Real* x = args.x.as<Real>();
  const Real* weight = args.weight.as<Real>();
  Real* y = args.y.as<Real>();
  for (Index i = 0; i < shape.windows() * shape.outputs; ++i) {
    y[i] = args.bias ? args.bias.as<Real>()[i % shape.outputs] : 0;
  }
  for_each_term(shape, args.lengths.data(), [&](const ConvTerm& term) {
    y[term.y] += (term.inside ? x[term.x] : shape.fill) * weight[term.weight];
  });
  for (Index i = 0; i < shape.windows() * shape.outputs; ++i) {
    if (args.residual) y[i] += args.residual.as<Real>()[i];
    if (args.relu && y[i] < 0) y[i] = args.slope ? *args.slope.as<Real>() * y[i] : 0;
  }
  if (args.moments) compute_moments<Real>(args);
}

template <class Real>
void compute(const ConvDataGradient& args) {
  const ConvShape& shape = args.shape;
  const Real* dy = args.dy.as<Real>();
  const Real* weight = args.weight.as<Real>();
  Real* dx = args.dx.as<Real>();
  std::fill_n(dx, shape.rows * shape.lines * shape.positions * shape.inputs, Real{0});
  for_each_term(shape, args.lengths.data(), [&](const ConvTerm& term) {
    if (term.inside) dx[term.x] += dy[term.y] * weight[term.weight];
  });
}

template <class Real>
void compute(const ConvWeightGradient& args) {
  const ConvShape& shape = args.shape;
  const Real* x = args.x.as<Real>();
  const Real* dy = args.dy.as<Real>();
  Real* dweight = args.dweight.as<Real>();
  std::fill_n(dweight, shape.taps() * (shape.inputs / shape.groups) * shape.outputs, Real{0});
  for_each_term(shape, args.lengths.data(), [&](const ConvTerm& term) {
    dweight[term.weight] += (term.inside ? x[term.x] : shape.fill) * dy[term.y];
  });
}

}  // namespace covey::kernels::reference
