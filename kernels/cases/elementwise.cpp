// Cases for the functions of single elements.
#include <fmt/core.h>

#include <array>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {
namespace {

constexpr std::array kUnaryNames{"relu", "sigmoid", "negate"};
constexpr std::array kBinaryNames{"add",     "subtract", "multiply",      "divide",
                                  "maximum", "at_least", "relu_gradient", "sigmoid_gradient"};

/// Mostly where a sigmoid bends, and now and then where its exponential overflows.
float sigmoid_argument(const Place& place) {
  const double reach = place.index % 8 == 7 ? 120 : 8;
  return static_cast<float>(reach * (2 * place.random->uniform() - 1));
}

Judge binary_judge(BinaryOp op) {
  switch (op) {
    case BinaryOp::maximum:
    case BinaryOp::at_least:
    case BinaryOp::relu_gradient:
      return exactly();
    case BinaryOp::sigmoid_gradient:
      return rounded(3);
    default:
      return rounded(1);
  }
}

}  // namespace

Case make_case(const Unary& args, Variant variant) {
  const bool sigmoid = args.op == UnaryOp::sigmoid;
  // A sigmoid is an exponential, a sum and a quotient, and perhaps a product to mirror it.
  const Judge judge = sigmoid ? rounded(kFunctionRoundings + 3) : exactly();
  return {fmt::format("{} count={}{}", kUnaryNames[static_cast<std::size_t>(args.op)], args.count,
                      variant.words()),
          args,
          {input<float>("x", args.count, sigmoid ? sigmoid_argument : variant.numbers()),
           output<float>("y", args.count, variant.special ? exactly_with_nan() : judge)}};
}

Case make_case(const Binary& args, Variant variant) {
  return {fmt::format("{} count={}{}", kBinaryNames[static_cast<std::size_t>(args.op)], args.count,
                      variant.words()),
          args,
          {input("a", args.count, variant.numbers()),
           variant.data(input("b", args.count, variant.numbers())),
           output<float>("y", args.count,
                         variant.special ? exactly_with_nan() : binary_judge(args.op))}};
}

Case make_case(const Leak& args, Variant variant) {
  return {fmt::format("count={}{}", args.count, variant.words()),
          args,
          {input("x", args.count, variant.numbers()), input("gate", args.count, variant.numbers()),
           leak_slope(), output<float>("y", args.count, exactly_with_nan())}};
}

void add_elementwise_cases(std::vector<Case>& list) {
  for (const Index count : {1, 7, 16, 67, 1024, 16411}) {
    for (std::size_t op = 0; op < kUnaryNames.size(); ++op) {
      list.push_back(make_case(Unary{static_cast<UnaryOp>(op), count}));
    }
    for (std::size_t op = 0; op < kBinaryNames.size(); ++op) {
      list.push_back(
          make_case(Binary{static_cast<BinaryOp>(op), count}, {.shared_input = count == 67}));
    }
    list.push_back(make_case(Leak{count}));
  }
  list.push_back(make_case(Unary{UnaryOp::relu, 49157}));
  list.push_back(make_case(Binary{BinaryOp::add, 49157}));

  // Ties, zeros, infinities and NaN.
  const Variant edges{.whole = true, .special = true};
  list.push_back(make_case(Unary{UnaryOp::relu, 259}, edges));
  list.push_back(make_case(Leak{259}, edges));
  for (const BinaryOp op : {BinaryOp::maximum, BinaryOp::at_least, BinaryOp::relu_gradient}) {
    list.push_back(make_case(Binary{op, 259}, edges));
  }
}

}  // namespace covey::kernels::cases
