// A table of numbers or a list of images: its header, its rows and the column of its targets.
#include "io/sets/sheet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/column_content.h"
#include "io/column_names.h"
#include "io/numbers.h"
#include "io/sets/folders.h"
#include "io/sets/services.h"
#include "io/suggest.h"
#include "io/text.h"

namespace covey::io {
namespace {

using SheetRows = std::span<const TableRow>;

/// From the most to the least telling.
constexpr auto kTargetColumnNames = std::to_array<std::string_view>(
    {"label", "labels", "target", "targets", "class", "outcome", "y"});

bool is_number_cell(std::string_view cell) { return parse_number(cell).has_value(); }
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
    if (is_number_cell(cell) || is_missing(cell) || std::ranges::any_of(below, has_it))
      return false;
  }
  const auto has_point = [](const std::string& cell) {
    return cell.find('.') != std::string::npos;
  };
  return row.cells.size() >= 3 && !below.empty() &&
         (first == 1 || std::ranges::count_if(below[0].cells, has_point) >= 2);
}

/// Only on evidence, since a faulty first row must be reported and not skipped.
bool is_sheet_header(const TableRow& row, SheetRows below) {
  if (std::ranges::any_of(row.cells, is_picture_cell)) return false;
  if (below.empty()) return std::ranges::none_of(row.cells, is_number_cell);
  int evidence = 0;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    if (is_missing(cell)) continue;
    if (is_number_cell(cell)) {
      --evidence;
      continue;
    }
    const auto has_it = [&](const TableRow& other) { return cell_at(other, column) == cell; };
    const auto recurs = std::ranges::count_if(below, has_it) >
                        std::ranges::count(below, row.cells, &TableRow::cells);
    const ColumnName name = classify_column_name(cell);
    if (!recurs && (name == ColumnName::label || name == ColumnName::name)) return true;
    if (most_cells(below, column, is_number_cell) || most_cells(below, column, is_picture_cell)) {
      ++evidence;
    } else if (recurs) {
      --evidence;
    }
  }
  return evidence > 0 || numbers_the_columns(row, below);
}

TableHeader find_sheet_header(const TableReader& table) {
  const SheetRows rows = table.sample();
  const std::size_t width = usual_width(rows);
  const auto is_title = [width](const TableRow& row) {
    return filled_size(row.cells) + (width > 2 ? 1 : 0) < width && !is_number_cell(row.cells[0]) &&
           std::ranges::none_of(row.cells, is_picture_cell);
  };
  const auto first =
      static_cast<std::size_t>(std::ranges::find_if_not(rows, is_title) - rows.begin());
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
    return std::ranges::any_of(row.cells, is_number_cell);
  };
  const bool has_data = std::ranges::any_of(rows.first(first), has_number);
  return {.width = width, .rows_above_data = has_data ? 0 : first};
}

}  // namespace

Sheet::Sheet(const std::filesystem::path& file) : lines_(file), table_(lines_) {
  if (table_.sample().empty()) lines_.fail_file("the file is empty");
  header_ = find_sheet_header(table_);
  if (sample().empty()) lines_.fail_file("the file has a header but no rows");
  for (std::size_t i = 0; i < header_.rows_above_data; ++i) table_.next();
}

std::optional<std::size_t> Sheet::picture_column() const {
  for (std::size_t column = 0; column < header_.width; ++column) {
    if (most_cells(sample(), column, is_picture_cell)) return column;
  }
  return std::nullopt;
}

bool Sheet::is_named_as_id(std::size_t column) const {
  if (header_.names.empty()) return false;
  constexpr auto kCounters = std::to_array<std::string_view>(
      {"index", "idx", "row", "rownumber", "rownames", "no", "no.", "#", "unnamed: 0"});
  const std::string& name = header_.names[column];
  return classify_column_name(name) == ColumnName::name || name.ends_with("Id") ||
         (name.ends_with("ID") && name.size() > 2 && name[name.size() - 3] >= 'a') ||
         (column == 0 && (name.empty() || is_one_of(lower_case(name), kCounters)));
}

std::optional<std::size_t> Sheet::named_target(const std::string& setting,
                                               std::span<const std::size_t> candidates) const {
  const std::vector<std::string>& names = header_.names;
  const auto find = [&](std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(names, name, lower_case) - names.begin());
  };
  if (setting.empty()) {
    for (const std::string_view name : kTargetColumnNames) {
      const std::size_t column = find(name);
      if (column == names.size() || std::ranges::count(candidates, column) == 0) continue;
      // Beside an x, and with more to follow, y is a coordinate.
      if (name != "y" || column == candidates.back() || find("x") == names.size()) return column;
    }
    return std::nullopt;
  }
  if (const std::optional<std::size_t> number = column_number(setting)) {
    if (*number >= 1 && *number <= header_.width) return *number - 1;
    lines_.fail_file(fmt::format("data.target_column is {}, but the columns are numbered 1 to {}",
                                 *number, header_.width));
  }
  const auto exact = std::ranges::find(names, setting);
  const std::size_t column =
      exact != names.end() ? exact - names.begin() : find(lower_case(setting));
  if (column < names.size()) return column;
  lines_.fail_file(fmt::format("data.target_column is {}, but {}", excerpt(setting),
                               names.empty()
                                   ? "the file has no header; give the column's number"
                                   : "no column has that name" + did_you_mean(setting, names)));
}

bool Sheet::next() {
  while (table_.next()) {
    // Files joined with `cat` repeat their header.
    if (!std::ranges::equal(cells().first(filled_size(cells())), header_.names)) return true;
  }
  return false;
}

void Sheet::check_width() const {
  if (cells().size() >= header_.width && filled_size(cells()) <= header_.width) return;
  table_.fail(fmt::format("the row has {}, but {} {}",
                          count_of(static_cast<std::int64_t>(filled_size(cells())), "cell"),
                          header_.names.empty() ? "the others have" : "the header has",
                          header_.width));
}

std::string Sheet::describe(std::span<const std::size_t> columns) const {
  std::vector<std::string> names;
  for (const std::size_t column : columns) names.push_back(header_.describe(column));
  return short_listing(std::move(names));
}

void Sheet::refuse_unclear_target(std::span<const std::size_t> columns) const {
  lines_.fail_file(
      fmt::format("several columns could hold the targets ({}); set "
                  "data.target_column to the name or number of one",
                  describe(columns)));
}

std::string Sheet::place(std::size_t column) const {
  return fmt::format("{}:{}: {}", lines_.name(), line_number(), header_.describe(column));
}

}  // namespace covey::io
