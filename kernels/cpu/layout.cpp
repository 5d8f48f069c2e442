// Repeating, summing, joining, slicing and transposing.
#include <algorithm>
#include <cstring>

#include "kernels/cpu/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/layout.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kColumnsPerTile = 256;

/// A sum of more elements is worth cutting into blocks of rows, at the price of a second pass.
constexpr Index kLargestPlainSum = 1 << 18;

void broadcast(const Broadcast& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, rows_per_tile(args.columns), args.rows);
  float* y = args.y.data();
  if (args.columns == 1) {
    std::fill(y + begin, y + end, *args.x.data());
    return;
  }
  for (Index row = begin; row < end; ++row)
    copy(args.x.data(), args.columns, y + row * args.columns);
}

/// Four sums take the rows in turn, to hide the latency of an addition.
void sum_rows(const SumRows& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, kColumnsPerTile, args.columns);
  for_each_vector(begin, end, [&](Index column, Index count) HWY_ATTR {
    const float* x = args.x.data() + column;
    Vector sums[4] = {zero(), zero(), zero(), zero()};
    Index row = 0;
    for (; row + 4 <= args.rows; row += 4) {
      for (Index i = 0; i < 4; ++i)
        sums[i] = hn::Add(sums[i], load(x + (row + i) * args.columns, count));
    }
    Vector sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    for (; row < args.rows; ++row) sum = hn::Add(sum, load(x + row * args.columns, count));
    store(sum, args.y.data() + column, count);
  });
}

void sum_column(const SumRows& args, Index /*tile*/, std::byte* /*scratch*/) {
  Vector sum = zero();
  for_each_vector(0, args.rows, [&](Index i, Index count) HWY_ATTR {
    sum = hn::Add(sum, load(args.x.data() + i, count));
  });
  *args.y.data() = sum_of_lanes(sum);
}

void sum_block(const SumRows& args, Index tile, Memory memory) {
  const Columns columns(args.rows, args.columns);
  const Index first = columns.strip_of(tile).begin;
  const float* x = args.x.data();
  float* sums = columns.cleared(tile, memory.scratch);
  columns.for_each(tile, [=](Index i, Index column, Index count)
                             HWY_ATTR { accumulate(load(x + i, count), sums + (column - first)); });
  columns.unfold(tile, sums, reinterpret_cast<float*>(memory.shared));
}

void add_up_blocks(const SumRows& args, Index tile, Memory memory) {
  const Range range = tile_range(tile, kChannelsPerTile, args.columns);
  Columns(args.rows, args.columns)
      .add_up(reinterpret_cast<float*>(memory.shared), range, args.y.data() + range.begin);
}

void join(const Join& args, Index tile, std::byte* /*scratch*/) {
  const Index columns = args.a_columns + args.b_columns;
  const auto [begin, end] = tile_range(tile, rows_per_tile(columns), args.rows);
  for (Index row = begin; row < end; ++row) {
    float* y = args.y.data() + row * columns;
    copy(args.a.data() + row * args.a_columns, args.a_columns, y);
    copy(args.b.data() + row * args.b_columns, args.b_columns, y + args.a_columns);
  }
}

void slice(const Slice& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, rows_per_tile(args.width), args.rows);
  for (Index row = begin; row < end; ++row) {
    copy(args.x.data() + row * args.columns + args.begin, args.width,
         args.y.data() + row * args.width);
  }
}

/// Part of one matrix of a Transpose: y[line][i] = x[i][line], for all i and some lines.
struct Stripe {
  const float* x;
  float* y;
  Range lines;
};

/// An Inner of 0 is read from the call.
template <Index Inner>
void transpose_elements(const Transpose& args, Stripe stripe) {
  const Index inner = Inner > 0 ? Inner : args.inner;
  const Index first = args.first;
  const Index step = args.second * inner;
  float* y = stripe.y + stripe.lines.begin * first * inner;
  for (Index line = stripe.lines.begin; line < stripe.lines.end; ++line) {
    for (Index i = 0; i < first; ++i, y += inner) {
      const float* x = stripe.x + i * step + line * inner;
      if constexpr (Inner > 0) {
        std::memcpy(y, x, Inner * sizeof(float));
      } else {
        copy(x, inner, y);
      }
    }
  }
}

/// Single floats go in squares of 4 by 4. The last square of an axis overlaps the one before it.
void transpose_floats(const Transpose& args, Stripe stripe) {
#if HWY_TARGET != HWY_SCALAR
  const Index first = args.first;
  const Index second = args.second;
  if (first >= 4 && stripe.lines.size() >= 4) {
    const hn::FixedTag<float, 4> four;
    for (Index next_line = stripe.lines.begin; next_line < stripe.lines.end; next_line += 4) {
      const Index line = std::min(next_line, stripe.lines.end - 4);
      for (Index next = 0; next < first; next += 4) {
        const Index i = std::min(next, first - 4);
        const float* x = stripe.x + i * second + line;
        float* y = stripe.y + line * first + i;
        const auto a = hn::LoadU(four, x);
        const auto b = hn::LoadU(four, x + second);
        const auto c = hn::LoadU(four, x + 2 * second);
        const auto d = hn::LoadU(four, x + 3 * second);
        const auto ac_low = hn::InterleaveLower(four, a, c);
        const auto bd_low = hn::InterleaveLower(four, b, d);
        const auto ac_high = hn::InterleaveUpper(four, a, c);
        const auto bd_high = hn::InterleaveUpper(four, b, d);
        hn::StoreU(hn::InterleaveLower(four, ac_low, bd_low), four, y);
        hn::StoreU(hn::InterleaveUpper(four, ac_low, bd_low), four, y + first);
        hn::StoreU(hn::InterleaveLower(four, ac_high, bd_high), four, y + 2 * first);
        hn::StoreU(hn::InterleaveUpper(four, ac_high, bd_high), four, y + 3 * first);
      }
    }
    return;
  }
#endif
  transpose_elements<1>(args, stripe);
}

/// Lines of y, and enough of them to use whole cache lines of x.
Index transposed_lines_per_tile(const Transpose& args) {
  return round_up(ceil_div(kElementsPerTile / 4, args.first * args.inner),
                  ceil_div(16, args.inner));
}

void transpose(const Transpose& args, Index tile, std::byte* /*scratch*/) {
  const auto move = args.inner == 1   ? transpose_floats
                    : args.inner == 3 ? transpose_elements<3>
                                      : transpose_elements<0>;
  const Index size = args.first * args.second * args.inner;
  auto [stacked, end] = tile_range(tile, transposed_lines_per_tile(args), args.outer * args.second);
  while (stacked < end) {
    const Index outer = stacked / args.second;
    const Range lines{stacked % args.second, std::min(end - outer * args.second, args.second)};
    move(args, {args.x.data() + outer * size, args.y.data() + outer * size, lines});
    stacked += lines.size();
  }
}

Kernel choose_broadcast(const Broadcast& args) {
  return kernel<broadcast>(row_tiles(args.rows, args.columns));
}
Kernel choose_sum_rows(const SumRows& args) {
  if (args.rows * args.columns > kLargestPlainSum) {
    const Columns columns(args.rows, args.columns);
    return {{pass<sum_block>(columns.tiles()), pass<add_up_blocks>(columns.channel_tiles())},
            Columns::kStripBytes,
            columns.sums() * kFloatBytes};
  }
  if (args.columns == 1) return kernel<sum_column>();
  return kernel<sum_rows>(ceil_div(args.columns, kColumnsPerTile));
}
Kernel choose_join(const Join& args) {
  return kernel<join>(row_tiles(args.rows, args.a_columns + args.b_columns));
}
Kernel choose_slice(const Slice& args) { return kernel<slice>(row_tiles(args.rows, args.width)); }
Kernel choose_transpose(const Transpose& args) {
  return kernel<transpose>(ceil_div(args.outer * args.second, transposed_lines_per_tile(args)));
}

}  // namespace
}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels::cpu {
COVEY_EXPORT(Broadcast, choose_broadcast)
COVEY_EXPORT(SumRows, choose_sum_rows)
COVEY_EXPORT(Join, choose_join)
COVEY_EXPORT(Slice, choose_slice)
COVEY_EXPORT(Transpose, choose_transpose)
}  // namespace covey::kernels::cpu
#endif
