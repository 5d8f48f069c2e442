// Packs panels, and multiplies by them in blocks that stay in registers.
//
// A block is some rows by the two vectors of a panel. For each term it loads those vectors once,
// and multiplies them by one element for each row. Two multiply-adds start in a cycle and take
// four, so every block has at least eight sums.
#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/panels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kShortBlockRows = 4;
constexpr Index kNarrowBlockRows = 8;

/// Some columns of a product.
struct Columns {
  const float* panel = nullptr;
  Index first = 0;
  Index lanes = kLanes;  ///< In use. Only a block of one vector may have fewer.
};

/// A block with fewer rows than its height reads its last row again, and drops those sums.
template <Index Height, Index Vectors>
HWY_INLINE void multiply_panel_block(const PanelProduct& product, const Columns& columns,
                                     const RowStart* rows, Index count) {
  const Index lanes = Vectors == 1 ? columns.lanes : kLanes;
  float* result = product.result + columns.first;
  const float* sources[Height];
  Vector sums[Height][Vectors];
#pragma GCC unroll 8
  for (Index r = 0; r < Height; ++r) {
    const RowStart& row = rows[std::min(r, count - 1)];
    sources[r] = product.source + row.source;
    __builtin_prefetch(result + row.result);
    if constexpr (Vectors * kLanes > 16) __builtin_prefetch(result + row.result + 16);
  }
#pragma GCC unroll 2
  for (Index v = 0; v < Vectors; ++v) {
    const Vector bias =
        product.bias != nullptr ? load(product.bias + columns.first + v * kLanes, lanes) : zero();
#pragma GCC unroll 8
    for (Index r = 0; r < Height; ++r) sums[r][v] = bias;
  }

  const Index step = product.runs.step();
  for (const Run& run : product.runs) {
    const float* panel = columns.panel + run.panel_row * kPanelWidth;
    const float* end = panel + run.length * kPanelWidth;
    Index term = run.source;
    do {
      Vector across[Vectors];
#pragma GCC unroll 2
      for (Index v = 0; v < Vectors; ++v) across[v] = load(panel + v * kLanes);
#pragma GCC unroll 8
      for (Index r = 0; r < Height; ++r) {
        const Vector element = splat(sources[r][term]);
#pragma GCC unroll 2
        for (Index v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(element, across[v], sums[r][v]);
      }
      term += step;
      panel += kPanelWidth;
    } while (panel != end);
  }

  const bool accumulate = product.accumulate;
#pragma GCC unroll 8
  for (Index r = 0; r < Height; ++r) {
    if (r >= count) break;
    float* to = result + rows[r].result;
#pragma GCC unroll 2
    for (Index v = 0; v < Vectors; ++v, to += kLanes) {
      store(accumulate ? hn::Add(load(to, lanes), sums[r][v]) : sums[r][v], to, lanes);
    }
  }
}

/// The rows must fill whole blocks.
HWY_NOINLINE void multiply_whole_blocks(const PanelProduct& product, const Columns& columns,
                                        std::span<const RowStart> rows) {
  for (Index row = 0; row < std::ssize(rows); row += kBlockRows) {
    multiply_panel_block<kBlockRows, 2>(product, columns, &rows[row], kBlockRows);
  }
}

template <Index Height, Index Vectors>
HWY_NOINLINE void multiply_blocks(const PanelProduct& product, const Columns& columns,
                                  std::span<const RowStart> rows) {
  for (Index row = 0; row < std::ssize(rows); row += Height) {
    multiply_panel_block<Height, Vectors>(product, columns, &rows[row], std::ssize(rows) - row);
  }
}

/// How many of so many rows go into whole blocks, so that the short ones are left nearly full.
Index rows_in_whole_blocks(Index rows) {
  const Index rest = rows % kBlockRows;
  const bool borrow = rest > 0 && rows > kBlockRows && kBlockRows + rest <= 2 * kShortBlockRows;
  return rows - rest - (borrow ? kBlockRows : 0);
}

/// to[column][row] = from[row][column], for four of each.
HWY_INLINE void transpose_four(Rows<const float> from, Rows<float> to) {
#if HWY_TARGET == HWY_SCALAR
  for (Index i = 0; i < 16; ++i) {
    to.data[i / 4 * to.pitch + i % 4] = from.data[i % 4 * from.pitch + i / 4];
  }
#else
  const hn::Full128<float> four;
  const auto row = [&](Index i) HWY_ATTR { return hn::LoadU(four, from.data + i * from.pitch); };
  const auto low_even = hn::InterleaveLower(four, row(0), row(2));
  const auto low_odd = hn::InterleaveLower(four, row(1), row(3));
  const auto high_even = hn::InterleaveUpper(four, row(0), row(2));
  const auto high_odd = hn::InterleaveUpper(four, row(1), row(3));
  hn::StoreU(hn::InterleaveLower(four, low_even, low_odd), four, to.data);
  hn::StoreU(hn::InterleaveUpper(four, low_even, low_odd), four, to.data + to.pitch);
  hn::StoreU(hn::InterleaveLower(four, high_even, high_odd), four, to.data + 2 * to.pitch);
  hn::StoreU(hn::InterleaveUpper(four, high_even, high_odd), four, to.data + 3 * to.pitch);
#endif
}

/// Turns `columns` rows of `from`, at most a panel's, into `count` rows of `to`.
void transpose_panel(Rows<const float> from, Index columns, Index count, Rows<float> to) {
  const Index whole_columns = columns / 4 * 4;
  const Index whole_rows = count / 4 * 4;
  for (Index column = 0; column < whole_columns; column += 4) {
    for (Index row = 0; row < whole_rows; row += 4) {
      transpose_four({from.data + column * from.pitch + row, from.pitch},
                     {to.data + row * to.pitch + column, to.pitch});
    }
  }
  for (Index column = 0; column < columns; ++column) {
    for (Index row = column < whole_columns ? whole_rows : 0; row < count; ++row) {
      to.data[row * to.pitch + column] = from.data[column * from.pitch + row];
    }
  }
}

}  // namespace

void pack(Rows<const float> from, Index group_step, const Panels& panels, PanelRows rows) {
  const Index step = panels.step();
  const Index groups = panels.groups;
  const Index columns = panels.columns;
  for (Index row = 0; row < rows.count; ++row) {
    float* to = panels.data + (rows.first + row * rows.step) * kPanelWidth;
    for (Index group = 0; group < groups; ++group) {
      const float* source = from.data + row * from.pitch + group * group_step;
      Index column = 0;
      for (; column + kPanelWidth <= columns; column += kPanelWidth, to += step) {
        store(load(source + column), to);
        store(load(source + column + kLanes), to + kLanes);
      }
      if (column == columns) continue;
      for (Index lane = 0; column < columns; lane += kLanes, column += kLanes) {
        store(load(source + column, std::min(kLanes, columns - column)), to + lane);
      }
      to += step;
    }
  }
}

void pack_transposed(Rows<const float> from, Index group_step, const Panels& panels,
                     PanelRows rows) {
  float* to = panels.data + rows.first * kPanelWidth;
  for (Index group = 0; group < panels.groups; ++group) {
    for (Index column = 0; column < panels.columns; column += kPanelWidth, to += panels.step()) {
      transpose_panel({from.data + group * group_step + column * from.pitch, from.pitch},
                      std::min(kPanelWidth, panels.columns - column), rows.count,
                      {to, rows.step * kPanelWidth});
    }
  }
}

void multiply(const PanelProduct& product, const Panels& panels, Index group) {
  const Index whole = rows_in_whole_blocks(std::ssize(product.rows));
  Columns columns{.panel = panels.of(group)};
  for (; columns.first + kPanelWidth <= panels.columns; columns.first += kPanelWidth) {
    multiply_whole_blocks(product, columns, product.rows.first(whole));
    multiply_blocks<kShortBlockRows, 2>(product, columns, product.rows.subspan(whole));
    columns.panel += panels.step();
  }
  for (; columns.first < panels.columns; columns.first += kLanes) {
    columns.lanes = std::min(kLanes, panels.columns - columns.first);
    multiply_blocks<kNarrowBlockRows, 1>(product, columns, product.rows);
    columns.panel += kLanes;
  }
}

}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
