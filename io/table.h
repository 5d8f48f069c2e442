// Streams the rows of a delimited table. It knows cells, but not what they mean.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/line_reader.h"

namespace covey::io {

struct TableRow {
  std::int64_t line = 0;
  std::vector<std::string> cells{};
};

/// How many cells there are up to the last that is not empty.
template <class Cells>
std::size_t filled_size(const Cells& cells) {
  std::size_t size = cells.size();
  while (size > 0 && cells[size - 1].empty()) --size;
  return size;
}

/// Empty where the row is too short.
inline std::string_view cell_at(const TableRow& row, std::size_t column) {
  return column < row.cells.size() ? row.cells[column] : std::string_view();
}

/// Works out whether tabs, semicolons, commas or runs of spaces part the cells. Cells come trimmed
/// and without their double quotes, or the apostrophe that keeps text from being a formula. Empty
/// rows and lines that open with '#' are passed over. A quoted cell cannot span lines, because a
/// stray quote would then swallow rows in silence.
class TableReader {
 public:
  explicit TableReader(LineReader& lines);

  /// The first rows, up to a thousand, from which to work out the layout. next() gives them too.
  std::span<const TableRow> sample() const { return sample_; }

  /// The last comment before the first row, less its '#', since it may be the header.
  const std::optional<TableRow>& comment() const { return comment_; }

  /// The lines passed over so far as comments, though they have the cells of the row before them.
  std::span<const std::int64_t> commented_rows() const { return commented_rows_; }

  /// A tab for a table of one column.
  char delimiter() const { return delimiter_; }

  /// Moves to the next row, if there is one.
  bool next();

  /// The current row, valid until next().
  std::span<const std::string_view> cells() const { return cells_; }
  std::int64_t line_number() const { return line_number_; }

  const LineReader& lines() const { return *lines_; }

  /// Throws the InputError "FILE:LINE: CAUSE" for the current row.
  [[noreturn]] void fail(std::string_view cause) const { lines_->fail(line_number_, cause); }

 private:
  bool read_row();
  void note_comment(std::string_view line);

  LineReader* lines_;
  char delimiter_ = '\t';
  std::optional<TableRow> comment_;
  std::vector<std::int64_t> commented_rows_;
  std::vector<TableRow> sample_;
  std::size_t replayed_ = 0;
  std::string unquoted_;  ///< Holds the current row's quoted cells.
  std::vector<std::string_view> cells_;
  std::size_t last_width_ = 0;  ///< Of the row that was read last.
  std::int64_t line_number_ = 0;
};

}  // namespace covey::io
