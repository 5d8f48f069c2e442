// The rows of data under a table's header. Every reader of a table goes through it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/line_reader.h"
#include "io/numbers.h"
#include "io/table.h"
#include "io/table_format.h"
#include "io/table_header.h"

namespace covey::io {

class Sheet {
 public:
  /// Tells the header from the sample, by what such a table holds. It is not asked if
  /// data.header = false, and gets at least one row.
  using HeaderFinder = std::function<TableHeader(const TableReader&)>;

  /// Refuses a file without a row of data, and one whose first row may or may not be a header. No
  /// row of `table` has been read.
  Sheet(TableReader& table, const TableFormat& format, const HeaderFinder& find_header);
  Sheet(const Sheet&) = delete;
  Sheet& operator=(const Sheet&) = delete;

  const TableHeader& header() const { return header_; }
  const TableReader& table() const { return *table_; }
  const LineReader& lines() const { return table_->lines(); }

  /// The first rows of data.
  std::span<const TableRow> sample() const {
    return table_->sample().subspan(header_.rows_above_data);
  }

  /// The column that the `value` of a setting such as data.target_column gives, by name in any
  /// letter case, or by number from 1.
  std::size_t column_for(const std::string& value, std::string_view key) const;

  /// Moves to the next row of data, if there is one. At the end, it checks the decimal marks.
  bool next();
  std::span<const std::string_view> cells() const { return table_->cells(); }
  /// Empty where the row is too short.
  std::string_view cell(std::size_t column) const {
    return column < cells().size() ? cells()[column] : "";
  }
  /// Nothing if the cell is no number.
  std::optional<double> number(std::size_t column) {
    return numbers_.read(cell(column), line_number());
  }
  std::int64_t line_number() const { return table_->line_number(); }

  /// Refuses the current row unless it has a cell for each column, and no more.
  void check_width() const;

  /// Such as `column "a" and column 3`.
  std::string describe(std::span<const std::size_t> columns) const;

  /// "FILE:LINE: column "x"", for the current row.
  std::string place(std::size_t column) const;

  /// To end an error about the current row: how to make it the header, if it could be. Or "".
  std::string_view header_advice() const;

  /// What was guessed or left out. Complete once next() has returned false.
  std::vector<std::string> warnings() const;

 private:
  TableReader* table_;
  TableHeader header_;
  NumberReader numbers_;
};

}  // namespace covey::io
