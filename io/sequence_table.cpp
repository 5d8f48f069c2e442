// Reads sequences, with any targets and names, from a delimited table.
#include "io/sequence_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "io/bases.h"
#include "io/column_content.h"
#include "io/numbers.h"
#include "io/peak_columns.h"
#include "io/sequence_columns.h"
#include "io/sequence_targets.h"
#include "io/text.h"

namespace covey::io {
namespace {

using Rows = std::span<const TableRow>;

/// GFF and GTF have a start and an end in columns 4 and 5, and a strand in column 7.
bool holds_features(Rows rows) {
  const TableRow& row = rows.back();
  return parse_coordinate(cell_at(row, 3)) && parse_coordinate(cell_at(row, 4)) &&
         cell_at(row, 6).size() == 1 && cell_at(row, 6).find_first_of("+-.") == 0 &&
         row.cells.size() <= 9 && std::ranges::none_of(row.cells, [](const std::string& cell) {
           return cell.size() > 4 && resembles_sequence(cell);
         });
}

/// Such as "NA", "nan", "Sum" and "Avg", which are all spelled with bases and ambiguity codes.
bool is_short_word(std::string_view cell) {
  return cell.size() <= 3 && (is_missing(cell) || !resembles_sequence(cell));
}

/// Among long sequences alone, a short word is surely none.
bool has_only_long_sequences(Rows rows, std::size_t column) {
  constexpr std::size_t kLong = 8;
  const auto is_long = [column](const TableRow& row) {
    return cell_at(row, column).size() >= kLong;
  };
  return std::ranges::any_of(rows, is_long) && std::ranges::all_of(rows, [&](const TableRow& row) {
           return is_long(row) || is_short_word(cell_at(row, column));
         });
}

class RowReader {
 public:
  RowReader(Sheet& sheet, const SequenceOptions& options)
      : sheet_(&sheet),
        header_(sheet.header()),
        columns_(choose_columns(sheet, options)),
        only_long_sequences_(has_only_long_sequences(sheet.sample(), columns_.sequence)) {
    if (columns_.target) targets_.emplace(sheet, *columns_.target, options.positive_label);
  }

  Sequences read() && {
    while (sheet_->next()) {
      const std::span<const std::string_view> cells = sheet_->cells();
      sheet_->check_width();
      check_unread(cells);
      add_sequence(cells[columns_.sequence]);
      if (targets_) targets_->add();
      if (columns_.name) sequences_.names.emplace_back(cells[*columns_.name]);
    }
    if (sequences_.rows() == 0) sheet_->lines().fail_file("the file has a header but no sequences");
    if (targets_) sequences_.targets = targets_->finish();
    sequences_.layout = layout();
    return std::move(sequences_);
  }

 private:
  /// A file that is sorted by its labels shows only one of them in the sample.
  void check_unread(std::span<const std::string_view> cells) const {
    for (const std::size_t column : columns_.constant) {
      const std::string_view usual = cell_at(sheet_->sample().back(), column);
      if (cells[column] == usual) continue;
      sheet_->table().fail(fmt::format(
          "{} holds {}, but {} in the first rows, so it may be the target; set data.target_column "
          "to {} or to \"none\"",
          header_.describe(column), excerpt(cells[column]),
          usual.empty() ? "is empty" : excerpt(usual), column + 1));
    }
  }

  void add_sequence(std::string_view cell) {
    if (cell.empty() || (only_long_sequences_ && is_short_word(cell))) {
      sheet_->table().fail(fmt::format("{} {}, but every row needs a sequence; remove the row",
                                       header_.describe(columns_.sequence),
                                       cell.empty() ? "is empty" : "holds " + excerpt(cell)));
    }
    if (const std::optional<std::size_t> bad = append_bases(sequences_, cell)) {
      std::string message =
          not_a_base(cell, *bad, fmt::format("position {} of {}", *bad + 1, excerpt(cell)));
      if (!resembles_sequence(cell)) message += sheet_->header_advice();
      sheet_->table().fail(message);
    }
    end_row(sequences_);
  }

  std::string layout() const {
    if (header_.width == 1) return "one sequence per line";
    std::string text = "sequences in " + header_.describe(columns_.sequence);
    if (targets_) text += ", " + targets_->layout();
    if (columns_.name) text += ", names in " + header_.describe(*columns_.name);
    return text;
  }

  Sheet* sheet_;
  TableHeader header_;
  SequenceColumns columns_;
  bool only_long_sequences_;
  std::optional<TargetReader> targets_;
  Sequences sequences_;
};

}  // namespace

Sequences read_sequence_table(Sheet& sheet, const SequenceOptions& options) {
  if (options.sequence_column.empty() && holds_features(sheet.sample())) {
    sheet.lines().fail_file(
        "the file holds the coordinates of features (GFF or GTF); convert it to BED, and set "
        "data.genome");
  }
  return RowReader(sheet, options).read();
}

}  // namespace covey::io
