// A table of numbers or a list of images: its header, its rows and the column of its targets.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/line_reader.h"
#include "io/table.h"
#include "io/table_header.h"

namespace covey::io {

class Sheet {
 public:
  /// Refuses a file without a row of data.
  explicit Sheet(const std::filesystem::path& file);
  Sheet(const Sheet&) = delete;
  Sheet& operator=(const Sheet&) = delete;

  const TableHeader& header() const { return header_; }
  const LineReader& lines() const { return lines_; }
  char delimiter() const { return table_.delimiter(); }

  /// The first rows of data.
  std::span<const TableRow> sample() const {
    return table_.sample().subspan(header_.rows_above_data);
  }

  /// The first column in which most cells are the names of pictures.
  std::optional<std::size_t> picture_column() const;

  /// Whether the header says that the column names or numbers the rows.
  bool is_named_as_id(std::size_t column) const;

  /// The column that data.target_column gives, or else the one with a target's usual name among
  /// the `candidates`.
  std::optional<std::size_t> named_target(const std::string& setting,
                                          std::span<const std::size_t> candidates) const;

  /// Moves to the next row of data, if there is one.
  bool next();
  std::span<const std::string_view> cells() const { return table_.cells(); }
  std::int64_t line_number() const { return table_.line_number(); }

  /// Refuses the current row unless it has a cell for each column, and no more.
  void check_width() const;

  /// Such as `column "a" and column 3`.
  std::string describe(std::span<const std::size_t> columns) const;

  [[noreturn]] void refuse_unclear_target(std::span<const std::size_t> columns) const;

  /// "FILE:LINE: column "x"", for the current row.
  std::string place(std::size_t column) const;

 private:
  LineReader lines_;
  TableReader table_;
  TableHeader header_;
};

}  // namespace covey::io
