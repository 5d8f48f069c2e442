// Reads the numbers in a table's cells.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/line_reader.h"
#include "io/table_format.h"

namespace covey::io {

/// A finite number with a decimal point or a decimal comma, or true (1) or false (0).
std::optional<double> parse_number(std::string_view cell);

/// The same with one mark alone, where digits may also be grouped in threes by the other mark, a
/// space or an apostrophe.
std::optional<double> parse_number(std::string_view cell, DecimalMark mark);

/// Whether the cell is a number with either mark, grouped or not.
bool resembles_number(std::string_view cell);

/// Whether the cell is empty or stands in for a number, as NA, nan and inf do.
bool is_missing(std::string_view cell);

/// Reads the numbers of one file, where "1,234" may be a little over one or over a thousand.
class NumberReader {
 public:
  /// `file` is for errors. Semicolons between cells mean a locale in which "1.234" is in doubt too.
  NumberReader(std::string file, DecimalMark mark, char delimiter = '\t');

  /// Nothing if the cell is no number. Throws InputError if it is one only with another
  /// data.decimal. `line` is 0 if it is not known.
  std::optional<double> read(std::string_view cell, std::int64_t line);

  /// Throws InputError if the file has mixed the marks, or nothing in it showed what one means.
  void finish() const;

 private:
  struct Example {
    std::int64_t line = 0;
    std::string cell{};  ///< Empty until one is seen.
  };
  /// The first cell in which a mark can only be decimal, and the first where it could group.
  struct Evidence {
    Example decimal{};
    Example doubtful{};
  };

  [[noreturn]] void fail(std::int64_t line, std::string_view cause) const;

  std::string file_;
  DecimalMark mark_;
  bool doubts_points_;
  Evidence point_;
  Evidence comma_;
};

}  // namespace covey::io
