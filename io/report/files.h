// Reads back the text files that a run writes.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace covey::io::report {

std::string read_text(const std::filesystem::path& file);

/// The number that is all of the text, or NaN.
double number_in(std::string_view text);

/// Walks through what append_csv_row has written. Unlike a reader of users' tables it guesses
/// nothing, and a cell may span lines. A file that is not there has no rows.
class CsvRows {
 public:
  explicit CsvRows(std::filesystem::path file);

  /// Moves to the next row, if there is one. Throws InputError if it does not match the header.
  bool next();

  const std::vector<std::string>& header() const { return header_; }
  /// The current row's cell, which is empty if there is no such column.
  std::string_view operator[](std::string_view column) const;

 private:
  void read_row();

  std::filesystem::path file_;
  std::string text_;
  std::size_t place_ = 0;
  std::size_t row_ = 0;
  std::vector<std::string> header_;
  std::map<std::string, std::size_t, std::less<>> columns_;
  std::vector<std::string> cells_;
};

}  // namespace covey::io::report
