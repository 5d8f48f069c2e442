// Decides which columns of a table hold the sequences, the targets and the names.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/sequences.h"
#include "io/table.h"
#include "io/table_header.h"

namespace covey::io {

/// Columns count from 0.
struct SequenceColumns {
  std::size_t sequence = 0;
  std::optional<std::size_t> target{};
  std::optional<std::size_t> name{};
  /// Columns that might have been the target, had they not been the same all through the sample.
  std::vector<std::size_t> constant{};
};

/// Goes by the options, then by the header's names, then by the cells of the table's sample, which
/// has at least one row of data. Throws InputError where that leaves a choice open.
SequenceColumns choose_columns(const TableReader& table, const TableHeader& header,
                               const SequenceOptions& options);

/// The column that the value of a setting names, by its header or by its number from 1.
std::size_t given_column(const std::string& value, std::string_view setting,
                         const TableHeader& header, const LineReader& lines);

/// Throws InputError unless the table's current row has a cell for each column, and no more.
void check_row_width(const TableReader& table, const TableHeader& header);

}  // namespace covey::io
