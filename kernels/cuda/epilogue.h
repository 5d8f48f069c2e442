// The pass that ends a call of cuDNN or cuBLAS. It is one launch for a pack.
#pragma once

#include "kernels/cuda/cuda.h"

namespace covey::kernels::cuda {

/// y += bias + residual, and then the ReLU, as in Conv.
struct Epilogue {
  Index rows = 0;
  Index channels = 0;
  bool relu = false;
  In<float> bias{};      ///< [channels], optional.
  In<float> residual{};  ///< Like y, optional.
  In<float> slope{};     ///< [1], optional.
  InOut<float> y{};      ///< [rows, channels]

  bool does_anything() const { return relu || bias || residual; }
};

void enqueue_epilogue(const Epilogue& args, const Pack& pack);

}  // namespace covey::kernels::cuda
