// The reference for repeating, summing, joining, slicing and transposing.
#pragma once

#include "kernels/layout.h"

namespace covey::kernels::reference {

template <class Real>
void compute(const Broadcast& args) {
  for (Index row = 0; row < args.rows; ++row) {
    std::copy_n(args.x.as<Real>(), args.columns, args.y.as<Real>() + row * args.columns);
  }
}

template <class Real>
void compute(const SumRows& args) {
  for (Index column = 0; column < args.columns; ++column) {
    Real sum = 0;
    for (Index row = 0; row < args.rows; ++row) {
      sum += args.x.as<Real>()[row * args.columns + column];
    }
    args.y.as<Real>()[column] = sum;
  }
}

template <class Real>
void compute(const Join& args) {
  Real* y = args.y.as<Real>();
  for (Index row = 0; row < args.rows; ++row) {
    y = std::copy_n(args.a.as<Real>() + row * args.a_columns, args.a_columns, y);
    y = std::copy_n(args.b.as<Real>() + row * args.b_columns, args.b_columns, y);
  }
}

template <class Real>
void compute(const Slice& args) {
  for (Index row = 0; row < args.rows; ++row) {
    std::copy_n(args.x.as<Real>() + row * args.columns + args.begin, args.width,
                args.y.as<Real>() + row * args.width);
  }
}

template <class Real>
void compute(const Transpose& args) {
  Real* y = args.y.as<Real>();
  for (Index outer = 0; outer < args.outer; ++outer) {
    for (Index second = 0; second < args.second; ++second) {
      for (Index first = 0; first < args.first; ++first) {
        const Index from = (outer * args.first + first) * args.second + second;
        y = std::copy_n(args.x.as<Real>() + from * args.inner, args.inner, y);
      }
    }
  }
}

}  // namespace covey::kernels::reference
