// Finds the header and the columns of a table of numbers, a list of images or a table of boxes.
#include "io/sets/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/column_names.h"
#include "io/numbers.h"
#include "io/sets/folders.h"
#include "io/text.h"

namespace covey::io {
namespace {

using SheetRows = std::span<const TableRow>;

/// From the most to the least telling.
constexpr auto kTargetColumnNames = std::to_array<std::string_view>(
    {"label", "labels", "target", "targets", "class", "outcome", "y"});

bool is_picture_cell(std::string_view cell) {
  return !cell.empty() && is_letter(cell.back()) && is_picture_name(cell);
}

/// Whether more than half of a column's cells pass the test. The first rows are enough to tell.
bool most_cells(SheetRows rows, std::size_t column, bool (*test)(std::string_view)) {
  rows = rows.first(std::min<std::size_t>(rows.size(), 50));
  const auto passes = [&](const TableRow& row) { return test(cell_at(row, column)); };
  return 2 * std::ranges::count_if(rows, passes) > std::ssize(rows);
}

/// pandas numbers columns that have no names, and named ones may have been added after them.
bool numbers_the_columns(const TableRow& row, SheetRows below) {
  const std::size_t first = row.cells[0].empty() ? 1 : 0;
  const std::size_t width = filled_size(row.cells);
  std::size_t column = first;
  while (column < width && row.cells[column] == std::to_string(column - first)) ++column;
  if (column < first + 2) return false;
  for (; column < width; ++column) {
    const std::string& cell = row.cells[column];
    const auto has_it = [&](const TableRow& other) { return cell_at(other, column) == cell; };
    if (resembles_number(cell) || is_missing(cell) || std::ranges::any_of(below, has_it))
      return false;
  }
  const auto has_point = [](const std::string& cell) {
    return cell.find_first_of(".,") != std::string::npos;
  };
  return row.cells.size() >= 3 && !below.empty() &&
         (first == 1 || std::ranges::count_if(below[0].cells, has_point) >= 2);
}

/// Only on evidence, since a faulty first row must be reported and not skipped.
bool is_sheet_header(const TableRow& row, SheetRows below) {
  if (std::ranges::any_of(row.cells, is_picture_cell)) return false;
  if (below.empty()) return std::ranges::none_of(row.cells, resembles_number);
  constexpr std::size_t kTellingColumns = 100;  // At each end of a wide row.
  const auto repeats = std::ranges::count(below, row.cells, &TableRow::cells);
  int evidence = 0;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (column >= kTellingColumns && column + kTellingColumns < row.cells.size()) continue;
    const std::string& cell = row.cells[column];
    if (is_missing(cell)) continue;
    if (resembles_number(cell)) {
      --evidence;
      continue;
    }
    const auto has_it = [&](const TableRow& other) { return cell_at(other, column) == cell; };
    const bool recurs = std::ranges::count_if(below, has_it) > repeats;
    const ColumnName name = classify_column_name(cell);
    if (!recurs && (name == ColumnName::label || name == ColumnName::name)) return true;
    if (most_cells(below, column, resembles_number) || most_cells(below, column, is_picture_cell)) {
      ++evidence;
    } else if (recurs) {
      --evidence;
    }
  }
  return evidence > 0 || numbers_the_columns(row, below);
}

/// Rows such as "Exported by,ann" and one of group names may be as wide as the header. That is then
/// the last row before the data, if an empty line parts it from them or it has more cells filled.
/// `first` is past the narrow titles.
std::optional<std::size_t> header_after_preamble(SheetRows rows, std::size_t first) {
  constexpr std::size_t kLongestPreamble = 20;
  const auto filled = [](const TableRow& row) {
    return row.cells.size() - std::ranges::count(row.cells, "");
  };
  const auto holds_data = [](const TableRow& row) {
    return std::ranges::any_of(row.cells, is_picture_cell) ||
           std::ranges::any_of(row.cells, resembles_number);
  };
  for (std::size_t row = first + 1; row + 1 < std::min(rows.size(), kLongestPreamble); ++row) {
    if (holds_data(rows[row - 1])) break;
    if (holds_data(rows[row]) || !holds_data(rows[row + 1])) continue;
    const bool stands_apart =
        rows[row].line > rows[row - 1].line + 1 || filled(rows[row - 1]) < filled(rows[row]);
    // A faulty first row of data, such as "NA,NA", must be reported and not taken for the header.
    const bool has_gap = std::ranges::any_of(
        rows[row].cells, [](const std::string& cell) { return !cell.empty() && is_missing(cell); });
    if (stands_apart && !has_gap && filled(rows[row]) >= filled(rows[first]) &&
        is_sheet_header(rows[row], rows.subspan(row + 1))) {
      return row;
    }
  }
  return std::nullopt;
}

}  // namespace

TableHeader find_plain_header(const TableReader& table) {
  const SheetRows rows = table.sample();
  const std::size_t width = usual_width(rows);
  const auto is_title = [width](const TableRow& row) {
    return filled_size(row.cells) + (width > 2 ? 1 : 0) < width &&
           !resembles_number(row.cells[0]) && std::ranges::none_of(row.cells, is_picture_cell);
  };
  const auto first =
      static_cast<std::size_t>(std::ranges::find_if_not(rows, is_title) - rows.begin());
  if (const std::optional<std::size_t> row = header_after_preamble(rows, first)) {
    return header_from(rows[*row], table, *row + 1);
  }
  if (is_sheet_header(rows[first], rows.subspan(first + 1))) {
    return header_from(rows[first], table, first + 1);
  }
  // numpy.savetxt writes its header as a comment.
  const std::optional<TableRow>& comment = table.comment();
  if (comment && width > 1 && filled_size(comment->cells) == width &&
      is_sheet_header(*comment, rows)) {
    return header_from(*comment, table, 0);
  }
  // Without a header, a narrow first row is a title only if it has no number.
  const auto has_number = [](const TableRow& row) {
    return std::ranges::any_of(row.cells, resembles_number);
  };
  const bool has_data = std::ranges::any_of(rows.first(first), has_number);
  return {.width = width, .rows_above_data = has_data ? 0 : first};
}

std::optional<std::size_t> picture_column(const Sheet& sheet) {
  for (std::size_t column = 0; column < sheet.header().width; ++column) {
    if (most_cells(sheet.sample(), column, is_picture_cell)) return column;
  }
  return std::nullopt;
}

bool is_named_as_id(const Sheet& sheet, std::size_t column) {
  if (sheet.header().names.empty()) return false;
  constexpr auto kCounters = std::to_array<std::string_view>(
      {"index", "idx", "row", "rownumber", "rownames", "no", "no.", "#", "unnamed: 0"});
  const std::string& name = sheet.header().names[column];
  return classify_column_name(name) == ColumnName::name || name.ends_with("Id") ||
         (name.ends_with("ID") && name.size() > 2 && name[name.size() - 3] >= 'a') ||
         (column == 0 && (name.empty() || is_one_of(lower_case(name), kCounters)));
}

std::optional<std::size_t> named_target(const Sheet& sheet, const std::string& setting,
                                        std::span<const std::size_t> candidates) {
  if (!setting.empty()) return sheet.column_for(setting, "data.target_column");
  const std::vector<std::string>& names = sheet.header().names;
  const auto find = [&](std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(names, name, lower_case) - names.begin());
  };
  for (const std::string_view name : kTargetColumnNames) {
    const std::size_t column = find(name);
    if (column == names.size() || std::ranges::count(candidates, column) == 0) continue;
    // Beside an x, and with more to follow, y is a coordinate.
    if (name != "y" || column == candidates.back() || find("x") == names.size()) return column;
  }
  return std::nullopt;
}

void refuse_unclear_target(const Sheet& sheet, std::span<const std::size_t> columns) {
  sheet.lines().fail_file(
      fmt::format("several columns could hold the targets ({}); set "
                  "data.target_column to the name or number of one",
                  sheet.describe(columns)));
}

}  // namespace covey::io
