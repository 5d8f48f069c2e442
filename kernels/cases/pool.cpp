// Cases for the maximum and the mean over positions, and their gradients.
#include <fmt/core.h>

#include <cmath>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {
namespace {

RaggedRows input_rows(const PoolShape& shape, Variant variant) {
  return {shape.rows, shape.positions, shape.channels, shape.extent, variant};
}

std::string words(const PoolShape& shape, Variant variant) {
  return fmt::format("rows={} positions={} channels={}{}", shape.rows, shape.positions,
                     shape.channels, input_rows(shape, variant).words());
}

void add_pools(std::vector<Case>& list, const PoolShape& shape, Variant variant) {
  list.push_back(make_case(MaxPositions{shape}, variant));
  list.push_back(make_case(MaxPositionsGradient{shape}));
  list.push_back(make_case(MeanPositions{shape}, variant));
  list.push_back(make_case(MeanPositionsGradient{shape}, variant));
}

/// Of several NaN in a column, the contract does not say which wins.
std::string judge_where(const Evidence& evidence, std::size_t operand,
                        std::span<const double> result) {
  const auto& args = std::get<MaxPositions>(evidence.given());
  const PoolShape& shape = args.shape;
  std::vector<double> where(result.begin(), result.end());
  const std::vector<double> expected = evidence.expected(operand);
  for (Index i = 0; i < std::ssize(where); ++i) {
    const Index row = i / shape.channels;
    const auto p = static_cast<Index>(where[i]);
    if (p < 0 || p >= shape.extent.of(args.lengths.data(), row, shape.positions)) continue;
    const Index element = (row * shape.positions + p) * shape.channels + i % shape.channels;
    if (std::isnan(args.x.as<double>()[element])) where[i] = expected[i];
  }
  return exactly()(evidence, operand, where);
}

}  // namespace

Case make_case(const MaxPositions& args, Variant variant) {
  const RaggedRows x = input_rows(args.shape, variant);
  const Index results = x.rows * x.channels;
  return {words(args.shape, variant),
          args,
          {x.values("x"), x.lengths(),
           output<float>("y", results, variant.special ? exactly_with_nan() : exactly()),
           output<std::int32_t>("where", results, judge_where)}};
}

Case make_case(const MaxPositionsGradient& args) {
  const RaggedRows x = input_rows(args.shape, {});
  const Index results = x.rows * x.channels;
  return {
      words(args.shape, {}),
      args,
      {input("dy", results, between(-1, 1)), input("where", results, integers(-1, x.positions - 1)),
       output<float>("dx", x.count(), exactly())}};
}

// A division may be done as a reciprocal and a product, which are two roundings.
Case make_case(const MeanPositions& args, Variant variant) {
  const RaggedRows x = input_rows(args.shape, variant);
  const Judge judge = variant.whole ? rounded(2) : sum_of(x.positions + 2);
  return {words(args.shape, variant),
          args,
          {x.values("x"), x.lengths(), output<float>("y", x.rows * x.channels, judge)}};
}

Case make_case(const MeanPositionsGradient& args, Variant variant) {
  const RaggedRows x = input_rows(args.shape, variant);
  return {words(args.shape, variant),
          args,
          {input("dy", x.rows * x.channels, between(-1, 1)), x.lengths(),
           output<float>("dx", x.count(), rounded(2))}};
}

void add_pool_cases(std::vector<Case>& list) {
  add_pools(list, {1, 1, 1}, {});
  add_pools(list, {3, 7, 3}, {});
  add_pools(list, {7, 17, 1}, {.ragged = true});
  add_pools(list, {7, 124, 16, {.offset = 23}}, {.ragged = true});
  add_pools(list, {7, 9, 17, {.offset = -5}}, {.ragged = true, .shared_input = true});
  add_pools(list, {9, 5, 33, {.offset = -2, .divisor = 3}}, {.ragged = true});
  add_pools(list, {3, 3, 131, {.offset = -2, .divisor = 3}}, {});
  add_pools(list, {131, 11, 7}, {.ragged = true, .whole = true});
  add_pools(list, {2, 1031, 5}, {.whole = true});
  add_pools(list, {67, 31, 19}, {.ragged = true});
  for (const Index channels : {1, 19}) {
    list.push_back(make_case(MaxPositions{{33, 9, channels}}, {.ragged = true, .special = true}));
  }
}

}  // namespace covey::kernels::cases
