// Cases for the maximum and the mean over sliding windows, and their gradients.
#include "kernels/reference/window_pool.h"

#include <fmt/core.h>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {
namespace {

std::string window_words(const WindowShape& shape, Variant variant) {
  return fmt::format(
      "rows={} lines={} positions={} channels={} kernel={}x{} stride={}x{} padding={}x{}{}",
      shape.rows, shape.lines, shape.positions, shape.channels, shape.kernel_lines, shape.kernel,
      shape.line_stride, shape.stride, shape.line_padding, shape.padding, variant.words());
}

/// An input is in no more windows than a window has inputs. A division may be done as a reciprocal
/// and a product, which are two roundings.
Judge window_sum(const WindowShape& shape) { return sum_of(shape.kernel_lines * shape.kernel + 2); }

void add_windows(std::vector<Case>& list, const WindowShape& shape, Variant variant = {}) {
  list.push_back(make_case(MaxPool{shape}, variant));
  list.push_back(make_case(MaxPoolGradient{shape}, variant));
  list.push_back(make_case(MeanPool{shape}, variant));
  list.push_back(make_case(MeanPoolGradient{shape}, variant));
}

}  // namespace

Case make_case(const MaxPool& args, Variant variant) {
  const WindowShape& shape = args.shape;
  return {window_words(shape, variant),
          args,
          {variant.data(input("x", shape.inputs(), variant.numbers())),
           output<float>("y", shape.outputs(), exactly_with_nan()),
           only_if(variant.where, output<std::int32_t>("where", shape.outputs(), exactly()))}};
}

Case make_case(const MaxPoolGradient& args, Variant variant) {
  const WindowShape& shape = args.shape;
  const auto any_input = [shape](const Place& place) {
    Index chosen = 0;
    std::uint32_t seen = 0;
    reference::for_each_input(shape, place.index, [&](Index /*input*/, Index at) {
      if (place.random->below(++seen) == 0) chosen = at;
    });
    return static_cast<std::int32_t>(chosen);
  };
  return {window_words(shape, variant),
          args,
          {input("dy", shape.outputs(), variant.numbers()),
           input<std::int32_t>("where", shape.outputs(), any_input),
           output<float>("dx", shape.inputs(), window_sum(shape))}};
}

Case make_case(const MeanPool& args, Variant variant) {
  return {window_words(args.shape, variant),
          args,
          {variant.data(input("x", args.shape.inputs(), variant.numbers())),
           output<float>("y", args.shape.outputs(), window_sum(args.shape))}};
}

Case make_case(const MeanPoolGradient& args, Variant variant) {
  return {window_words(args.shape, variant),
          args,
          {input("dy", args.shape.outputs(), variant.numbers()),
           output<float>("dx", args.shape.inputs(), window_sum(args.shape))}};
}

void add_window_pool_cases(std::vector<Case>& list) {
  add_windows(list, {1, 1, 1, 1});
  add_windows(list, {3, 7, 9, 16, 2, 2, 2, 2}, {.whole = true});
  add_windows(list, {3, 12, 13, 19, 3, 3, 2, 2, 1, 1});
  add_windows(list, {2, 5, 6, 3, 3, 2, 1, 1, 1, 1}, {.whole = true});
  add_windows(list, {5, 1, 17, 33, 1, 5, 1, 3, 0, 2}, {.shared_input = true});
  add_windows(list, {2, 9, 11, 1, 2, 1, 3, 4});         // Gaps between the windows.
  add_windows(list, {3, 2, 3, 7, 5, 6, 2, 1, 2, 3});    // Windows larger than the image.
  add_windows(list, {1, 4, 3, 131, 4, 3, 4, 3, 0, 0});  // One window.
  for (const bool where : {true, false}) {
    list.push_back(make_case(MaxPool{{3, 6, 7, 19, 3, 3, 2, 2, 1, 1}},
                             {.whole = true, .special = true, .where = where}));
    list.push_back(
        make_case(MaxPool{{9, 1, 8, 8, 1, 2, 1, 2, 0, 1}}, {.special = true, .where = where}));
  }
}

}  // namespace covey::kernels::cases
