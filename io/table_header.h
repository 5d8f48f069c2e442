// What the headers of all tables have in common.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table.h"

namespace covey::io {

struct TableHeader {
  std::vector<std::string> names{};  ///< One for each column, or none.
  std::size_t width = 0;             ///< The number of columns.
  std::size_t rows_above_data = 0;   ///< The header's row and any titles over it.

  /// For messages: `column "seq"`, or `column 2` if it has no name.
  std::string describe(std::size_t column) const;
};

/// The commonest number of filled cells; of two that are as common, the larger.
std::size_t usual_width(std::span<const TableRow> rows);

/// The header that `row` spells for the table's rows from `rows_above_data` on.
TableHeader header_from(const TableRow& row, const TableReader& table, std::size_t rows_above_data);

/// The number from 1 that a column setting spells, if it is one.
std::optional<std::size_t> column_number(std::string_view setting);

}  // namespace covey::io
