// The rows of data under a table's header.
#include "io/sheet.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "io/suggest.h"
#include "io/text.h"
#include "io/unicode.h"

namespace covey::io {
namespace {

std::string cells_in_words(std::size_t count) {
  return fmt::format("{} cell{}", count, count == 1 ? "" : "s");
}

/// The rows at the top that are too narrow for a header, even R's, and hold no number.
std::size_t count_titles(std::span<const TableRow> rows, std::size_t spare_cells) {
  const std::size_t width = usual_width(rows);
  const auto is_title = [&](const TableRow& row) {
    const std::size_t size = filled_size(row.cells);
    return size + (size > 1 ? spare_cells : 0) < width &&
           std::ranges::none_of(row.cells, resembles_number);
  };
  return std::ranges::find_if_not(rows, is_title) - rows.begin();
}

/// Such as 400, 410, 420: whole numbers that rise in equal steps, apart from a cell at each end.
bool is_series(const TableRow& row) {
  const auto is_whole = [](const std::string& cell) { return column_number(cell).has_value(); };
  std::span<const std::string> cells(row.cells.data(), filled_size(row.cells));
  if (!cells.empty() && !is_whole(cells.front())) cells = cells.subspan(1);
  if (!cells.empty() && !is_whole(cells.back())) cells = cells.first(cells.size() - 1);
  if (cells.size() < 3 || !std::ranges::all_of(cells, is_whole)) return false;
  const auto at = [cells](std::size_t i) { return *column_number(cells[i]); };
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (at(i) <= at(i - 1) || at(i) - at(i - 1) != at(1) - at(0)) return false;
  }
  return true;
}

/// A table for which no header was found may have one all the same.
void refuse_doubtful_header(const TableReader& table, const TableHeader& header) {
  const std::span<const TableRow> rows = table.sample().subspan(header.rows_above_data);
  constexpr std::size_t kEnoughRows = 4;
  if (rows.size() >= kEnoughRows && is_series(rows[0]) &&
      std::ranges::none_of(rows.subspan(1), is_series)) {
    table.lines().fail(rows[0].line,
                       "the numbers in this row rise in equal steps, so they may name the columns "
                       "or be data; set data.header to true or false");
  }
  if (header.rows_above_data == 0 || table.delimiter() != ',') return;
  // Decimal commas without quotes make the rows wider than their header.
  const TableRow& above = table.sample()[header.rows_above_data - 1];
  if (above.line + 1 < rows[0].line || filled_size(above.cells) < 2) return;
  table.lines().fail(
      above.line, fmt::format("the row has {}, but those below have {}; if their numbers hold "
                              "commas, quote them, or if this is a title, set data.header = false",
                              cells_in_words(filled_size(above.cells)), header.width));
}

TableHeader settle_header(const TableReader& table, std::optional<bool> has_header,
                          const Sheet::HeaderFinder& find_header) {
  const std::span<const TableRow> rows = table.sample();
  if (has_header == false) {
    return {.width = usual_width(rows), .rows_above_data = count_titles(rows, 0)};
  }
  TableHeader header = find_header(table);
  if (!header.names.empty()) return header;
  if (!has_header) {
    refuse_doubtful_header(table, header);
    return header;
  }
  const std::size_t row = std::max(header.rows_above_data, count_titles(rows, 1));
  return header_from(rows[row], table, row + 1);
}

}  // namespace

Sheet::Sheet(TableReader& table, const TableFormat& format, const HeaderFinder& find_header)
    : table_(&table), numbers_(lines().name(), format.decimal, table.delimiter()) {
  if (table.sample().empty()) lines().fail_file("the file is empty");
  header_ = settle_header(table, format.has_header, find_header);
  if (sample().empty()) lines().fail_file("the file has a header but no rows");
  for (std::size_t i = 0; i < header_.rows_above_data; ++i) table_->next();
}

std::size_t Sheet::column_for(const std::string& value, std::string_view key) const {
  const std::vector<std::string>& names = header_.names;
  const auto refuse = [&](std::string_view fault) {
    lines().fail_file(fmt::format("{} is {}, but {}", key, excerpt(value), fault));
  };
  for (const bool exactly : {true, false}) {
    const std::string wanted = exactly ? normalized(value) : lower_case(normalized(value));
    const auto is_it = [&](const std::string& name) {
      return exactly ? name == wanted : lower_case(name) == wanted;
    };
    const auto count = std::ranges::count_if(names, is_it);
    if (count > 1) refuse("several columns have that name; give the number of one");
    if (count == 1) return std::ranges::find_if(names, is_it) - names.begin();
  }
  const std::optional<std::size_t> number = column_number(value);
  if (number && (*number < 1 || *number > header_.width)) {
    refuse(fmt::format("the columns are numbered 1 to {}", header_.width));
  }
  if (!number && names.empty()) {
    refuse(fmt::format("no header has that name; give a number from 1 to {}, or set data.header",
                       header_.width));
  }
  if (!number) {
    std::vector<std::size_t> all(header_.width);
    std::iota(all.begin(), all.end(), 0);
    refuse(fmt::format("the table has {}{}", describe(all), did_you_mean(value, names)));
  }
  return *number - 1;
}

bool Sheet::next() {
  const std::span<const std::string> names(header_.names.data(), filled_size(header_.names));
  while (table_->next()) {
    // Files joined with `cat` repeat their header.
    if (!std::ranges::equal(cells().first(filled_size(cells())), names)) return true;
  }
  numbers_.finish();
  return false;
}

void Sheet::check_width() const {
  if (cells().size() >= header_.width && filled_size(cells()) <= header_.width) return;
  table_->fail(fmt::format("the row has {}, but {} {}", cells_in_words(filled_size(cells())),
                           header_.names.empty() ? "the others have" : "the header has",
                           header_.width));
}

std::string Sheet::describe(std::span<const std::size_t> columns) const {
  constexpr std::size_t kShown = 12;
  std::vector<std::string> parts;
  for (const std::size_t column : columns.first(std::min(columns.size(), kShown))) {
    parts.push_back(header_.describe(column));
  }
  if (columns.size() > kShown) parts.push_back(fmt::format("{} more", columns.size() - kShown));
  return listing(parts, "and");
}

std::string Sheet::place(std::size_t column) const {
  return fmt::format("{}:{}: {}", lines().name(), line_number(), header_.describe(column));
}

std::string_view Sheet::header_advice() const {
  const bool may_be = header_.names.empty() && line_number() == sample()[0].line;
  return may_be ? " (if this row is the header, set data.header = true)" : "";
}

std::vector<std::string> Sheet::warnings() const {
  std::vector<std::string> found;
  if (lines().source().is_legacy()) {
    found.push_back(lines().name() +
                    ": the text is not UTF-8, so it was read as Windows-1252; if names look wrong, "
                    "save it as UTF-8");
  }
  if (header_.names.empty() && header_.rows_above_data > 0) {
    found.push_back(fmt::format(
        "{}: left out {} above line {} as a title; if that is data, fill in its cells",
        lines().name(),
        header_.rows_above_data == 1 ? "1 row" : fmt::format("{} rows", header_.rows_above_data),
        sample()[0].line));
  }
  std::vector<std::int64_t> commented(table_->commented_rows().begin(),
                                      table_->commented_rows().end());
  const std::optional<TableRow>& first = table_->comment();
  const auto ends_alike = [&](const TableRow& row) {
    return row.cells.back() == first->cells.back();
  };
  if (first && header_.names.empty() && first->cells.size() == header_.width && header_.width > 1 &&
      (resembles_number(first->cells.back()) || std::ranges::any_of(sample(), ends_alike))) {
    commented.insert(commented.begin(), first->line);
  }
  if (!commented.empty()) {
    found.push_back(
        fmt::format("{}:{}: left out {} that {} with '#'; to keep such a row, put its first cell "
                    "in double quotes",
                    lines().name(), commented[0],
                    commented.size() == 1 ? "1 row" : fmt::format("{} rows", commented.size()),
                    commented.size() == 1 ? "opens" : "open"));
  }
  return found;
}

}  // namespace covey::io
