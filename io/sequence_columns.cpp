// Decides which columns of a table hold the sequences, the targets and the names.
#include "io/sequence_columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <span>

#include "io/column_content.h"
#include "io/column_names.h"
#include "io/sequence_targets.h"

namespace covey::io {
namespace {

constexpr std::string_view kSequenceSetting = "data.sequence_column";
constexpr std::string_view kTargetSetting = "data.target_column";

struct Column : ColumnContent {
  std::size_t index = 0;
  ColumnName name = ColumnName::unknown;
  bool taken = false;
  bool constant = false;      ///< Its cells in the sample are all the same.
  bool two_labels = false;    ///< Its cells in the sample are 0 and 1.
  bool has_positive = false;  ///< Of data.positive_label.
};

using Test = std::function<bool(const Column&)>;

Test named(ColumnName name) {
  return [name](const Column& column) { return column.name == name; };
}

Test resembling(Likeness likeness) {
  return [likeness](const Column& column) { return column.likeness == likeness; };
}

class Chooser {
 public:
  Chooser(const Sheet& sheet, const SequenceOptions& options) : sheet_(&sheet) {
    const TableHeader& header = sheet.header();
    const std::span<const TableRow> rows = sheet.sample();
    for (std::size_t i = 0; i < header.width; ++i) {
      Column column{describe_column(rows, i), i};
      if (!header.names.empty()) column.name = classify_column_name(header.names[i]);
      column.label_words = column.label_words || holds_label_words(rows, i, "");
      column.has_positive =
          !options.positive_label.empty() && holds_label_words(rows, i, options.positive_label);
      column.constant = std::ranges::all_of(
          rows, [&](const TableRow& row) { return cell_at(row, i) == cell_at(rows.back(), i); });
      column.two_labels = !column.constant && std::ranges::all_of(rows, [&](const TableRow& row) {
        return cell_at(row, i) == "0" || cell_at(row, i) == "1";
      });
      // pandas and R leave the head of their index empty.
      const bool unnamed = !header.names.empty() && header.names[i].empty();
      if (i == 0 && column.name == ColumnName::unknown && (unnamed || column.counts_rows)) {
        column.name = ColumnName::annotation;
      }
      columns_.push_back(column);
    }
  }

  std::size_t sequence() const {
    const std::vector<std::size_t> found = first_matches({
        named(ColumnName::sequence),
        [](const Column& column) {
          return column.name == ColumnName::maybe_sequence && column.likeness > Likeness::text;
        },
        resembling(Likeness::sequences),
        resembling(Likeness::long_words),
        resembling(Likeness::single_bases),
        // Reading such a column then says which letter is wrong.
        resembling(Likeness::text),
    });
    if (found.size() == 1) {
      check_is_no_fold(columns_[found[0]]);
      return found[0];
    }
    if (found.empty() || columns_[found[0]].likeness == Likeness::text) {
      sheet_->lines().fail_file(fmt::format(
          "no column holds DNA or RNA; expected FASTA or a table of sequences, whose column {} can "
          "name",
          kSequenceSetting));
    }
    sheet_->lines().fail_file(fmt::format("{} could each be the sequences; choose with {}",
                                          sheet_->describe(found), kSequenceSetting));
  }

  std::optional<std::size_t> target() const {
    const auto is_open = [](const Column& column) {
      return column.name != ColumnName::name && column.name != ColumnName::annotation;
    };
    const bool has_measure = !matches(named(ColumnName::measure)).empty();
    const std::vector<std::size_t> found = first_matches({
        [](const Column& column) { return column.has_positive; },
        named(ColumnName::label),
        // A measure beside labels, as in "is_bound, score", is for the user to choose.
        [&](const Column& column) {
          return column.name == ColumnName::measure ||
                 (has_measure && is_open(column) && (column.two_labels || column.label_words));
        },
        [&](const Column& column) {
          return is_open(column) && (column.numbers || column.label_words);
        },
        // Reading such a column then fails, which is better than training without its labels.
        [&](const Column& column) { return is_open(column) && column.maybe_labels; },
    });
    if (found.empty()) return std::nullopt;
    if (found.size() > 1) {
      sheet_->lines().fail_file(fmt::format(
          "{} could each be the target; choose with {}, by name or number, or set it to \"none\"",
          sheet_->describe(found), kTargetSetting));
    }
    const Column& column = columns_[found[0]];
    if (column.ascends && column.name == ColumnName::unknown) {
      sheet_->lines().fail_file(fmt::format(
          "{} rises from row to row, so it may number the rows or be the target; set {} to {} or "
          "to \"none\"",
          sheet_->describe(found), kTargetSetting, column.index + 1));
    }
    return column.index;
  }

  std::optional<std::size_t> name() const {
    const auto holds_names = [](const Column& column) {
      return column.distinct && !column.numbers && !column.label_words &&
             (column.name == ColumnName::unknown || column.name == ColumnName::maybe_sequence ||
              column.index == 0);
    };
    const std::vector<std::size_t> found = first_matches({
        [](const Column& column) { return column.name == ColumnName::name && column.distinct; },
        named(ColumnName::name),
        [&](const Column& column) {
          return holds_names(column) && column.likeness != Likeness::single_bases &&
                 column.likeness != Likeness::sequences;
        },
        holds_names,
    });
    return found.empty() ? std::nullopt : std::optional(found[0]);
  }

  void take(std::size_t index) { columns_[index].taken = true; }

  std::vector<std::size_t> matches(const Test& test) const {
    std::vector<std::size_t> found;
    for (const Column& column : columns_) {
      if (!column.taken && test(column)) found.push_back(column.index);
    }
    return found;
  }

 private:
  /// One letter in every row is a fold or a group, if the sequences could be faulty ones elsewhere.
  void check_is_no_fold(const Column& chosen) const {
    if (chosen.likeness != Likeness::single_bases || chosen.name != ColumnName::unknown) return;
    if (matches([](const Column& column) { return column.words; }).empty()) return;
    sheet_->lines().fail_file(fmt::format(
        "only {} holds bases, and one in each row; if those are the sequences, set {} to {}",
        sheet_->header().describe(chosen.index), kSequenceSetting, chosen.index + 1));
  }

  /// The free columns that pass the first test that any passes.
  std::vector<std::size_t> first_matches(std::initializer_list<Test> tests) const {
    for (const Test& test : tests) {
      if (std::vector<std::size_t> found = matches(test); !found.empty()) return found;
    }
    return {};
  }

  const Sheet* sheet_;
  std::vector<Column> columns_;
};

}  // namespace

SequenceColumns choose_columns(const Sheet& sheet, const SequenceOptions& options) {
  Chooser chooser(sheet, options);
  SequenceColumns columns;
  const bool wants_target = options.read_targets && options.target_column != "none";
  const bool sequence_is_given = !options.sequence_column.empty();
  if (sequence_is_given)
    columns.sequence = sheet.column_for(options.sequence_column, kSequenceSetting);
  if (wants_target && !options.target_column.empty()) {
    columns.target = sheet.column_for(options.target_column, kTargetSetting);
  }
  if (!sequence_is_given) columns.sequence = chooser.sequence();
  if (columns.target == columns.sequence) {
    sheet.lines().fail_file(fmt::format("{} names {}, which holds the sequences", kTargetSetting,
                                        sheet.header().describe(columns.sequence)));
  }
  chooser.take(columns.sequence);

  if (wants_target && !columns.target) columns.target = chooser.target();
  if (columns.target) {
    chooser.take(*columns.target);
  } else if (wants_target) {
    columns.constant = chooser.matches(
        [](const Column& column) { return column.constant && column.name == ColumnName::unknown; });
  }
  columns.name = chooser.name();
  return columns;
}

}  // namespace covey::io
