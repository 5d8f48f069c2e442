// Cases for repeating, summing, joining, slicing and transposing.
#include <fmt/core.h>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {

Case make_case(const Broadcast& args) {
  return {fmt::format("rows={} columns={}", args.rows, args.columns),
          args,
          {input("x", args.columns, between(-1, 1)),
           output<float>("y", args.rows * args.columns, exactly())}};
}

Case make_case(const SumRows& args, Variant variant) {
  return {fmt::format("rows={} columns={}{}", args.rows, args.columns, variant.words()),
          args,
          {input("x", args.rows * args.columns, variant.numbers()),
           output<float>("y", args.columns, variant.whole ? exactly() : sum_of(args.rows))}};
}

Case make_case(const Join& args) {
  return {fmt::format("rows={} columns={}+{}", args.rows, args.a_columns, args.b_columns),
          args,
          {input("a", args.rows * args.a_columns, between(-1, 1)),
           input("b", args.rows * args.b_columns, between(-1, 1)),
           output<float>("y", args.rows * (args.a_columns + args.b_columns), exactly())}};
}

Case make_case(const Slice& args) {
  return {fmt::format("rows={} columns={} begin={} width={}", args.rows, args.columns, args.begin,
                      args.width),
          args,
          {input("x", args.rows * args.columns, between(-1, 1)),
           output<float>("y", args.rows * args.width, exactly())}};
}

Case make_case(const Transpose& args) {
  const Index count = args.outer * args.first * args.second * args.inner;
  return {fmt::format("outer={} first={} second={} inner={}", args.outer, args.first, args.second,
                      args.inner),
          args,
          {input("x", count, between(-1, 1)), output<float>("y", count, exactly())}};
}

void add_layout_cases(std::vector<Case>& list) {
  for (const Index rows : {1, 7, 64, 131}) {
    for (const Index columns : {1, 3, 16, 33, 131}) {
      const Index part = columns / 2 + 1;
      list.push_back(make_case(Broadcast{rows, columns}));
      list.push_back(make_case(SumRows{rows, columns}));
      list.push_back(make_case(Join{rows, columns, part}));
      list.push_back(make_case(Slice{rows, columns, rows % 2 == 0 ? 0 : columns - part, part}));
    }
  }
  list.push_back(make_case(Slice{17, 67, 7, 33}));
  list.push_back(make_case(Slice{523, 71, 3, 67}));
  list.push_back(make_case(SumRows{3, 16411}));
  list.push_back(make_case(Broadcast{16411, 1}));
  list.push_back(make_case(SumRows{16411, 1}, {.whole = true}));
  list.push_back(make_case(SumRows{2053, 17}, {.whole = true}));
  list.push_back(make_case(SumRows{15427, 17}, {.whole = true}));

  for (const Index inner : {1, 2, 3, 19}) {
    list.push_back(make_case(Transpose{1, 1, 1, inner}));
    list.push_back(make_case(Transpose{3, 2, 7, inner}));
    list.push_back(make_case(Transpose{2, 13, 3, inner}));
    list.push_back(make_case(Transpose{5, 9, 14, inner}));
  }
  list.push_back(make_case(Transpose{7, 49, 32, 1}));
  list.push_back(make_case(Transpose{2, 67, 131, 1}));
  list.push_back(make_case(Transpose{3, 32, 33, 3}));
}

}  // namespace covey::kernels::cases
