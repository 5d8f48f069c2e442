// What the cells of a column say about it.
#include "io/column_content.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "io/bases.h"
#include "io/numbers.h"
#include "io/text.h"

namespace covey::io {
namespace {

using Cells = std::vector<std::string_view>;

template <class Test>
bool mostly(const Cells& cells, Test test) {
  return 2 * std::ranges::count_if(cells, test) >= std::ssize(cells);
}

bool is_label_word(std::string_view cell) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"pos", "neg", "positive", "negative", "yes", "no", "bound",
                                       "unbound", "active", "inactive", "high", "low"});
  return is_one_of(lower_case(cell), kWords);
}

/// Such as "12%", "<0.5" and "1,234.5", but not the names "1:100-200" and "7_peak".
bool opens_as_number(std::string_view cell) {
  const std::size_t start = cell.find_first_not_of("+-.<>~($' ");
  return start != std::string_view::npos && is_digit(cell[start]) &&
         cell.find_first_of(":_") == std::string_view::npos;
}

bool is_long_word(std::string_view cell) {
  constexpr std::size_t kShortest = 10;
  return cell.size() >= kShortest && std::ranges::all_of(cell, is_letter);
}

Likeness likeness_of(const Cells& cells) {
  // "NA" and "nan" are spelled with bases.
  const auto is_bases = [](std::string_view cell) {
    return resembles_sequence(cell) && !is_missing(cell);
  };
  const auto is_several_bases = [&](std::string_view cell) {
    return cell.size() > 1 && is_bases(cell);
  };
  if (mostly(cells, is_bases)) {
    return std::ranges::any_of(cells, is_several_bases) ? Likeness::sequences
                                                        : Likeness::single_bases;
  }
  if (mostly(cells, is_long_word)) return Likeness::long_words;
  return mostly(cells, resembles_number) ? Likeness::none : Likeness::text;
}

/// The cells as numbers if they are integers that rise, and else nothing.
std::vector<double> rising_integers(const Cells& cells) {
  std::vector<double> numbers;
  for (const std::string_view cell : cells) {
    const std::optional<double> number = parse_number(cell);
    if (!number || !std::ranges::all_of(cell, is_digit)) return {};
    if (!numbers.empty() && *number <= numbers.back()) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

ColumnContent describe_column(std::span<const TableRow> rows, std::size_t column) {
  Cells cells;
  for (const TableRow& row : rows) {
    if (!cell_at(row, column).empty()) cells.push_back(cell_at(row, column));
  }
  if (cells.empty()) return {.blank = true};

  ColumnContent content;
  content.likeness = likeness_of(cells);
  content.numbers = mostly(
      cells, [](std::string_view cell) { return resembles_number(cell) || is_missing(cell); });
  content.words = !content.numbers && mostly(cells, [](std::string_view cell) {
    return cell.size() > 1 && std::ranges::all_of(cell, is_letter);
  });
  content.label_words = mostly(cells, is_label_word);
  const std::size_t kinds = std::set(cells.begin(), cells.end()).size();
  content.distinct = kinds == cells.size();
  constexpr std::size_t kMostClasses = 10;
  content.maybe_labels =
      (kinds > 1 && kinds <= kMostClasses && !content.distinct) || mostly(cells, opens_as_number);

  constexpr std::size_t kTooManyForChance = 8;
  const std::vector<double> rising = rising_integers(cells);
  content.ascends = rising.size() >= kTooManyForChance;
  content.counts_rows = rising.size() == rows.size() && rising.front() <= 1 && rising.back() > 1 &&
                        rising.back() - rising.front() + 1 == static_cast<double>(rising.size());
  return content;
}

}  // namespace covey::io
