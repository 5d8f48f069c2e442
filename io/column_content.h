// What the cells of a column say about it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "io/table.h"

namespace covey::io {

/// From the least to the most likely to be the sequences.
enum class Likeness : std::uint8_t {
  none,
  text,
  single_bases,  ///< As a FoldID of "A" is.
  long_words,    ///< As proteins are, which must then be refused and not passed over.
  sequences,
};

/// Each flag speaks of at least half of the cells, so that a faulty one does not change a column's
/// role: it is then reported, and not ignored with its column.
struct ColumnContent {
  Likeness likeness = Likeness::none;
  bool blank = false;         ///< All cells are empty.
  bool numbers = false;       ///< Numbers, or what stands for a missing one.
  bool words = false;         ///< Several letters and nothing else.
  bool label_words = false;   ///< Such as "pos" and "no".
  bool maybe_labels = false;  ///< A few words that recur, or numbers with units or grouping.
  bool counts_rows = false;   ///< Exactly 0, 1, 2... or 1, 2, 3..., beyond what labels could be.
  bool ascends = false;       ///< Many integers, each above the last, as a filtered index is.
  bool distinct = false;      ///< No cell equals another.
};

ColumnContent describe_column(std::span<const TableRow> rows, std::size_t column);

}  // namespace covey::io
