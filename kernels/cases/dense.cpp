// Cases for the dense layer and its gradients.
#include <fmt/core.h>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {
namespace {

Index weight_count(const DenseShape& shape) { return shape.inputs / shape.groups * shape.outputs; }

std::string words(const DenseShape& shape, Variant variant) {
  return fmt::format("rows={} inputs={} outputs={} groups={}{}", shape.rows, shape.inputs,
                     shape.outputs, shape.groups, variant.words());
}

void add_dense(std::vector<Case>& list, const DenseShape& shape, Variant variant) {
  list.push_back(make_case(Dense{.shape = shape}, variant));
  list.push_back(make_case(Dense{.shape = shape, .relu = true}, variant));
  list.push_back(make_case(DenseDataGradient{shape}, variant));
  list.push_back(make_case(DenseWeightGradient{shape}, variant));
}

}  // namespace

// A ReLU makes no error larger, so the bound of the sum before it holds after it.
Case make_case(const Dense& args, Variant variant) {
  const DenseShape& shape = args.shape;
  Judge judge = variant.whole ? exactly() : sum_of(shape.inputs / shape.groups + 1);
  if (variant.special) judge = exactly_with_nan();
  return {words(shape, variant) + (args.relu ? " relu" : ""),
          args,
          {variant.data(input("x", shape.rows * shape.inputs, variant.numbers())),
           input("weight", weight_count(shape), variant.numbers()),
           only_if(variant.bias, input("bias", shape.outputs, variant.numbers())),
           output<float>("y", shape.rows * shape.outputs, judge)}};
}

Case make_case(const DenseDataGradient& args, Variant variant) {
  const DenseShape& shape = args.shape;
  const Judge judge = variant.whole ? exactly() : sum_of(shape.outputs / shape.groups);
  return {words(shape, variant),
          args,
          {input("dy", shape.rows * shape.outputs, variant.numbers()),
           input("weight", weight_count(shape), variant.numbers()),
           output<float>("dx", shape.rows * shape.inputs, judge)}};
}

Case make_case(const DenseWeightGradient& args, Variant variant) {
  const DenseShape& shape = args.shape;
  const Judge judge = variant.whole ? exactly() : sum_of(shape.rows);
  return {words(shape, variant),
          args,
          {variant.data(input("x", shape.rows * shape.inputs, variant.numbers())),
           input("dy", shape.rows * shape.outputs, variant.numbers()),
           output<float>("dweight", weight_count(shape), judge)}};
}

void add_dense_cases(std::vector<Case>& list) {
  add_dense(list, {1, 1, 1}, {});
  add_dense(list, {3, 7, 17}, {.bias = false});
  add_dense(list, {7, 1, 33}, {});
  add_dense(list, {17, 33, 3}, {.shared_input = true});
  add_dense(list, {64, 16, 32}, {});
  add_dense(list, {64, 16, 1}, {});
  add_dense(list, {64, 32, 1}, {.bias = false});
  add_dense(list, {67, 7, 1}, {});
  add_dense(list, {131, 67, 1}, {});
  add_dense(list, {131, 17, 67}, {});
  add_dense(list, {5, 131, 83}, {});
  add_dense(list, {2, 1031, 5}, {.whole = true});
  add_dense(list, {1031, 3, 5}, {.whole = true});
  add_dense(list, {9, 6, 34, 2}, {});
  add_dense(list, {67, 51, 3, 3}, {});
  add_dense(list, {33, 64, 64, 4}, {.bias = false});
  add_dense(list, {7, 17, 17, 17}, {});
  add_dense(list, {2, 260, 254, 2}, {.whole = true});  // A convolution on the CPU.
  // A member that diverges must show it, so the fused ReLU lets a NaN through too.
  for (const Index outputs : {1, 19}) {
    list.push_back(make_case(Dense{.shape = {33, 2, outputs}, .relu = true},
                             {.whole = true, .special = true}));
  }
}

}  // namespace covey::kernels::cases
