// What the headers of all tables have in common.
#include "io/table_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <span>

#include "io/column_content.h"
#include "io/text.h"

namespace covey::io {
namespace {

/// R's write.table gives the column of row names no cell in the header.
bool omits_row_names(const std::vector<std::string>& names, std::span<const TableRow> data,
                     char delimiter) {
  // With commas, the cell too many is more likely half of a number.
  if (delimiter == ',' || data.empty() || usual_width(data) != names.size() + 1) return false;
  const ColumnContent first = describe_column(data, 0);
  return first.counts_rows || first.ascends || (first.distinct && first.likeness == Likeness::text);
}

}  // namespace

std::string TableHeader::describe(std::size_t column) const {
  if (names.empty() || names[column].empty()) return fmt::format("column {}", column + 1);
  return "column " + excerpt(names[column]);
}

std::size_t usual_width(std::span<const TableRow> rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const TableRow& row : rows) ++counts[filled_size(row.cells)];
  std::pair<std::size_t, std::size_t> best;
  for (const auto& [width, count] : counts) best = std::max(best, std::pair(count, width));
  return best.second;
}

TableHeader header_from(const TableRow& row, const TableReader& table,
                        std::size_t rows_above_data) {
  const std::span<const TableRow> data = table.sample().subspan(rows_above_data);
  std::vector<std::string> names = row.cells;
  if (omits_row_names(names, data, table.delimiter())) names.insert(names.begin(), "");
  // Empty cells at the end are a stray delimiter, unless the rows below fill them.
  names.resize(std::clamp(usual_width(data), filled_size(names), names.size()));
  const std::size_t width = names.size();
  return {.names = std::move(names), .width = width, .rows_above_data = rows_above_data};
}

std::optional<std::size_t> column_number(std::string_view setting) {
  std::size_t number = 0;
  const auto [end, error] =
      std::from_chars(setting.data(), setting.data() + setting.size(), number);
  if (error != std::errc() || end != setting.data() + setting.size()) return std::nullopt;
  return number;
}

}  // namespace covey::io
