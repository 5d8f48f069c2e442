// Dense layers, as convolutions of one tap over rows of one position. The tiles locate a row once
// and a term once a step, so the general form adds little to them.
#include <utility>

#include "kernels/cuda/families.h"
#include "kernels/cuda/products.h"

namespace covey::kernels::cuda {
namespace {

ConvShape as_conv(const DenseShape& shape) {
  return {.rows = shape.rows,
          .positions = 1,
          .inputs = shape.inputs,
          .outputs = shape.outputs,
          .groups = shape.groups};
}

Conv as_conv(const Dense& args) {
  return {.shape = as_conv(args.shape),
          .relu = args.relu,
          .x = args.x,
          .weight = args.weight,
          .bias = args.bias,
          .y = args.y};
}

ConvDataGradient as_conv(const DenseDataGradient& args) {
  return {.shape = as_conv(args.shape), .dy = args.dy, .weight = args.weight, .dx = args.dx};
}

ConvWeightGradient as_conv(const DenseWeightGradient& args) {
  return {.shape = as_conv(args.shape), .x = args.x, .dy = args.dy, .dweight = args.dweight};
}

/// The convolution's kernel, made to take calls of Args.
template <class Args>
Kernel taking(Kernel kernel) {
  kernel.enqueue = [enqueue = std::move(kernel.enqueue)](const Call& call, const Pack& pack) {
    enqueue(as_conv(std::get<Args>(call)), pack);
  };
  return kernel;
}

}  // namespace

Kernel kernel_for(const Dense& args, const Target& target) {
  return taking<Dense>(products::forward(Dense::name, as_conv(args), target));
}

Kernel kernel_for(const DenseDataGradient& args, const Target& target) {
  return taking<DenseDataGradient>(
      products::data_gradient(DenseDataGradient::name, as_conv(args.shape), target));
}

Kernel kernel_for(const DenseWeightGradient& args, const Target& target) {
  return taking<DenseWeightGradient>(
      products::weight_gradient(DenseWeightGradient::name, as_conv(args.shape), target));
}

}  // namespace covey::kernels::cuda
