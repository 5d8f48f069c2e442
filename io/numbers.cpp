// Reads the numbers in a table's cells.
#include "io/numbers.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "io/text.h"

namespace covey::io {
namespace {

std::optional<double> parse_plain(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

constexpr std::string_view kTypesetMinus = "\xE2\x88\x92";

/// The cell less the separators between the groups of its whole part, if it has such groups.
std::optional<std::string> ungrouped(std::string_view cell, std::string_view separator) {
  const std::size_t start = cell.starts_with(kTypesetMinus)
                                ? kTypesetMinus.size()
                                : std::size_t{cell.starts_with('-') || cell.starts_with('+')};
  const auto digits_at = [cell](std::size_t at) {
    return static_cast<std::size_t>(std::ranges::find_if_not(cell.substr(at), is_digit) -
                                    cell.substr(at).begin());
  };
  std::size_t end = start + digits_at(start);
  if (end == start || end > start + 3 || cell[start] == '0') return std::nullopt;
  if (!cell.substr(end).starts_with(separator)) return std::nullopt;
  std::string text(cell.substr(0, end));
  for (; cell.substr(end).starts_with(separator); end += 3) {
    end += separator.size();
    if (digits_at(end) != 3) return std::nullopt;
    text += cell.substr(end, 3);
  }
  if (cell.find_first_of("eE", end) != std::string_view::npos) return std::nullopt;
  return text.append(cell.substr(end));
}

/// The same for separators that can be no decimal mark: spaces, and the Swiss apostrophes.
std::optional<std::string> without_gaps(std::string_view cell) {
  for (const std::string_view gap : {" ", "\u00A0", "\u202F", "\u2009", "'", "\u2019"}) {
    if (std::optional<std::string> text = ungrouped(cell, gap)) return text;
  }
  return std::nullopt;
}

std::string_view name_of_mark(DecimalMark mark) {
  return mark == DecimalMark::point ? "point" : "comma";
}

}  // namespace

std::optional<double> parse_number(std::string_view cell) {
  if (const std::optional<double> number = parse_plain(cell)) return number;
  constexpr std::size_t kLongestNumber = 1100;  // Every digit of the smallest double.
  if (cell.size() > kLongestNumber) return std::nullopt;
  std::string text = lower_case(cell);
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (text.starts_with(kTypesetMinus)) text.replace(0, kTypesetMinus.size(), "-");
  std::ranges::replace(text, ',', '.');
  return parse_plain(text);
}

std::optional<double> parse_number(std::string_view cell, DecimalMark mark) {
  if (mark == DecimalMark::unknown) return parse_number(cell);
  const std::string_view other = mark == DecimalMark::point ? "," : ".";
  const auto parse = [other](std::string_view text) {
    return text.find(other) == std::string_view::npos ? parse_number(text) : std::nullopt;
  };
  if (const std::optional<double> number = parse(cell)) return number;
  std::optional<std::string> text = ungrouped(cell, other);
  if (!text) text = without_gaps(cell);
  return text ? parse(*text) : std::nullopt;
}

bool resembles_number(std::string_view cell) {
  return parse_number(cell, DecimalMark::point) || parse_number(cell, DecimalMark::comma);
}

bool is_missing(std::string_view cell) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "inf", "+inf", "-inf",
       "infinity", "-infinity"});
  constexpr std::size_t kLongestWord = 9;
  return cell.size() <= kLongestWord && is_one_of(lower_case(cell), kWords);
}

NumberReader::NumberReader(std::string file, DecimalMark mark, char delimiter)
    : file_(std::move(file)), mark_(mark), doubts_points_(delimiter == ';') {}

std::optional<double> NumberReader::read(std::string_view cell, std::int64_t line) {
  using enum DecimalMark;
  const std::optional<double> number = parse_number(cell, mark_);
  if (!number && resembles_number(cell)) {
    if (const std::optional<std::string> text = without_gaps(cell)) return read(*text, line);
    const DecimalMark fitting = parse_number(cell, point) ? point : comma;
    fail(line,
         mark_ == unknown
             ? fmt::format("{} has grouped digits; set data.decimal = \"{}\" to read it as {}",
                           excerpt(cell), name_of_mark(fitting), *parse_number(cell, fitting))
             : fmt::format("{} is no number with a decimal {}, which data.decimal asks for",
                           excerpt(cell), name_of_mark(mark_)));
  }
  if (!number || mark_ != unknown) return number;
  for (const auto& [mark, evidence] : {std::pair(".", &point_), std::pair(",", &comma_)}) {
    if (!evidence->decimal.cell.empty() || cell.find(*mark) == std::string_view::npos) continue;
    Example& example = ungrouped(cell, mark) ? evidence->doubtful : evidence->decimal;
    if (example.cell.empty()) example = {.line = line, .cell = std::string(cell)};
  }
  return number;
}

void NumberReader::finish() const {
  const auto doubt = [this](const Example& example, DecimalMark mark, DecimalMark other) {
    if (example.cell.empty()) return;
    fail(example.line,
         fmt::format("the {0} in {1} may mark decimals or thousands; set data.decimal = \"{0}\" to "
                     "read it as {2}, or \"{3}\" for {4}",
                     name_of_mark(mark), excerpt(example.cell), *parse_number(example.cell, mark),
                     name_of_mark(other), parse_number(example.cell, other).value_or(0)));
  };
  using enum DecimalMark;
  const bool has_points = !point_.decimal.cell.empty();
  const bool has_commas = !comma_.decimal.cell.empty();
  if (has_points && has_commas) {
    fail(comma_.decimal.line,
         fmt::format(
             "{} has a decimal comma, but {}{} has a point; write all numbers in one way",
             excerpt(comma_.decimal.cell), excerpt(point_.decimal.cell),
             point_.decimal.line > 0 ? fmt::format(" on line {}", point_.decimal.line) : ""));
  }
  if (!has_commas) doubt(comma_.doubtful, comma, point);
  if (!has_points && (has_commas || doubts_points_)) doubt(point_.doubtful, point, comma);
}

void NumberReader::fail(std::int64_t line, std::string_view cause) const {
  throw InputError(line > 0 ? fmt::format("{}:{}: {}", file_, line, cause)
                            : fmt::format("{}: {}", file_, cause));
}

}  // namespace covey::io
