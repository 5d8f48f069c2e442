// Finds the header of a table of sequences, if it has one.
#include "io/sequence_header.h"

#include <algorithm>
#include <span>

#include "io/bases.h"
#include "io/column_content.h"
#include "io/column_names.h"
#include "io/numbers.h"
#include "io/text.h"

namespace covey::io {
namespace {

using Rows = std::span<const TableRow>;

constexpr std::size_t kMostTitleRows = 20;

bool holds_sequence(const TableRow& row, std::size_t shortest) {
  return std::ranges::any_of(row.cells, [shortest](const std::string& cell) {
    return cell.size() >= shortest && resembles_sequence(cell) &&
           classify_column_name(cell) == ColumnName::unknown;
  });
}

/// Whether a cell is "seq" or the like, or the name that the user gave for a column.
bool names_columns(const TableRow& row, const SequenceOptions& options) {
  const auto is_setting = [](const std::string& cell, const std::string& setting) {
    return !setting.empty() && !column_number(setting) && lower_case(cell) == lower_case(setting);
  };
  constexpr std::size_t kLongerThanAName = 12;
  return !holds_sequence(row, kLongerThanAName) &&
         std::ranges::any_of(row.cells, [&](const std::string& cell) {
           return classify_column_name(cell) == ColumnName::sequence ||
                  is_setting(cell, options.sequence_column) ||
                  (options.target_column != "none" && is_setting(cell, options.target_column));
         });
}

/// Whether a row with no telling name still differs from those below it as only a header does.
bool heads_rows(const TableRow& row, Rows below) {
  Likeness best = Likeness::none;
  std::string_view over_sequences;
  bool has_title = false;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    const ColumnContent content = describe_column(below, column);
    if (content.likeness > best) {
      best = content.likeness;
      over_sequences = cell;
    }
    if (content.numbers && parse_number(cell)) return false;
    const ColumnName name = classify_column_name(cell);
    has_title |= name == ColumnName::label || name == ColumnName::name ||
                 (content.numbers && !is_missing(cell));
  }
  if (classify_column_name(over_sequences) == ColumnName::maybe_sequence) return true;
  return has_title && !over_sequences.empty() && !resembles_sequence(over_sequences);
}

/// Rows above it are titles, provided that none holds a sequence.
std::optional<std::size_t> find_named_header(Rows rows, const SequenceOptions& options) {
  constexpr std::size_t kLongerThanAWord = 4;
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < std::min(rows.size(), kMostTitleRows + 1); ++i) {
    // A title, too, may say "Sequences", so the last such row counts.
    if (names_columns(rows[i], options)) {
      found = i;
    } else if (holds_sequence(rows[i], found ? 1 : kLongerThanAWord) ||
               (found && filled_size(rows[*found].cells) >= usual_width(rows))) {
      break;
    }
  }
  return found;
}

/// Rows above it are titles, provided that each is narrower than the data and holds no sequence.
std::optional<std::size_t> find_unnamed_header(Rows rows, std::size_t width) {
  for (std::size_t i = 0; i < std::min(rows.size(), kMostTitleRows + 1); ++i) {
    if (heads_rows(rows[i], rows.subspan(i + 1)) && filled_size(rows[i].cells) + 1 >= width &&
        (width == 1 || filled_size(rows[i].cells) > 1)) {
      return i;
    }
    if (filled_size(rows[i].cells) >= width || holds_sequence(rows[i], 1)) break;
  }
  return std::nullopt;
}

/// Whether a comment such as "# sequence data" has that word over other cells than sequences.
bool is_prose(const TableRow& comment, Rows rows) {
  for (std::size_t column = 0; column < comment.cells.size(); ++column) {
    if (classify_column_name(comment.cells[column]) == ColumnName::sequence &&
        describe_column(rows, column).likeness != Likeness::sequences) {
      return true;
    }
  }
  return false;
}

}  // namespace

TableHeader find_sequence_header(const TableReader& table, const SequenceOptions& options) {
  const Rows rows = table.sample();
  const std::size_t width = usual_width(rows);
  std::optional<std::size_t> row = find_named_header(rows, options);
  if (!row) row = find_unnamed_header(rows, width);
  if (row) return header_from(rows[*row], table, *row + 1);

  const std::optional<TableRow>& comment = table.comment();
  if (comment && filled_size(comment->cells) == width && names_columns(*comment, options) &&
      !is_prose(*comment, rows)) {
    return header_from(*comment, table, 0);
  }
  const auto is_title = [width](const TableRow& line) {
    return filled_size(line.cells) < width && !holds_sequence(line, 1) &&
           std::ranges::none_of(line.cells, resembles_number);
  };
  const Rows top = rows.first(std::min(rows.size(), kMostTitleRows));
  const auto titles = std::ranges::find_if_not(top, is_title) - top.begin();
  return {.width = width, .rows_above_data = static_cast<std::size_t>(titles)};
}

}  // namespace covey::io
