// The three kernels that convolutions and dense layers share. Each is enqueued with a call of the
// convolution's own type, and is labelled with `name`.
#pragma once

#include "kernels/cuda/cuda.h"

namespace covey::kernels::cuda::products {

Kernel forward(const char* name, const Conv& conv, const Target& target);
Kernel data_gradient(const char* name, const ConvShape& shape, const Target& target);
Kernel weight_gradient(const char* name, const ConvShape& shape, const Target& target);

}  // namespace covey::kernels::cuda::products
