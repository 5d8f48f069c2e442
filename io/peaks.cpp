// Reads the rows of a table of peaks.
#include "io/peaks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "io/numbers.h"
#include "io/sequence_targets.h"
#include "io/text.h"

namespace covey::io {
namespace {

/// Watches a column that is not read, for labels that would otherwise all pass for positives.
struct UnreadColumn {
  std::size_t index = 0;
  bool has_zero = false;
  bool has_one = false;
  bool has_other = false;

  void see(std::string_view cell) {
    if (has_other) return;
    const std::optional<double> number = parse_number(cell);
    if (number == 1.0) {
      has_one = true;
    } else {
      (number == 0.0 || number == -1.0 ? has_zero : has_other) = true;
    }
  }
  bool holds_labels() const { return has_zero && has_one && !has_other; }
};

class PeakReader {
 public:
  PeakReader(Sheet& sheet, const PeakColumns& columns, const SequenceOptions& options)
      : sheet_(&sheet), columns_(&columns) {
    if (columns.target) {
      targets_.emplace(sheet, *columns.target, options.positive_label);
    } else if (options.read_targets && options.target_column.empty()) {
      for (std::size_t i = 0; i < sheet.header().width; ++i) {
        if (i != columns.chromosome && i != columns.start && i != columns.end &&
            i != columns.strand && i != columns.summit) {
          unread_.push_back({.index = i});
        }
      }
    }
  }

  Peaks read() && {
    while (sheet_->next()) {
      if (is_browser_line(cell(0))) continue;
      sheet_->check_width();
      add_peak();
      if (targets_) targets_->add();
      for (UnreadColumn& column : unread_) column.see(cell(column.index));
    }
    if (peaks_.rows.empty()) sheet_->lines().fail_file("the file has a header but no peaks");
    for (const UnreadColumn& column : unread_) {
      if (!column.holds_labels()) continue;
      sheet_->lines().fail_file(
          fmt::format("{} may hold labels or scores; set data.target_column to {} to take them as "
                      "labels, or to \"none\" to take every peak as a positive",
                      sheet_->header().describe(column.index), column.index + 1));
    }
    if (targets_) {
      peaks_.targets = targets_->finish();
      peaks_.target_layout = targets_->layout();
    }
    peaks_.file = sheet_->lines().name();
    return std::move(peaks_);
  }

 private:
  std::string_view cell(std::size_t column) const { return sheet_->cell(column); }

  void add_peak() {
    Peak peak{
        .chromosome = chromosome(),
        .start = coordinate(columns_->start, "start", columns_->first_base) - columns_->first_base,
        .end = coordinate(columns_->end, "end", 0),
        .reverse = is_reverse(),
        .line = sheet_->line_number()};
    if (peak.end < peak.start) {
      sheet_->table().fail(fmt::format("the peak ends at {}, before its start at {}; swap the two",
                                       peak.end, peak.start + columns_->first_base));
    }
    const std::optional<std::int64_t> top = summit(peak);
    peak.centre = top.value_or(peak.start + (peak.end - peak.start) / 2);
    peaks_.summits += top ? 1 : 0;
    peaks_.rows.push_back(peak);

    const std::string_view name = columns_->name ? cell(*columns_->name) : "";
    peaks_.names.push_back(name.empty() || name == "."
                               ? fmt::format("{}:{}-{}", cell(columns_->chromosome),
                                             peak.start + columns_->first_base, peak.end)
                               : std::string(name));
  }

  std::size_t chromosome() {
    const std::string name(cell(columns_->chromosome));
    if (name.empty())
      sheet_->table().fail("the peak has no chromosome; fill it in, or remove the row");
    const auto [found, is_new] = chromosomes_.try_emplace(name, chromosomes_.size());
    if (is_new) peaks_.chromosomes.push_back(name);
    return found->second;
  }

  std::int64_t coordinate(std::size_t column, std::string_view role, std::int64_t least) const {
    const std::optional<std::int64_t> number = parse_coordinate(cell(column));
    if (number && *number >= least) return *number;
    sheet_->table().fail(fmt::format(
        "the {} in {} is {}, but must be a whole number from {} up, with all its digits{}", role,
        sheet_->header().describe(column), cell(column).empty() ? "empty" : excerpt(cell(column)),
        least, sheet_->header_advice()));
  }

  std::optional<std::int64_t> summit(const Peak& peak) const {
    if (!columns_->summit) return std::nullopt;
    const std::string_view text = cell(*columns_->summit);
    if (text == "." || parse_number(text) == -1.0 || is_missing(text)) return std::nullopt;
    const std::int64_t position = coordinate(*columns_->summit, "summit", 0) +
                                  (columns_->summit_is_offset ? peak.start : -columns_->first_base);
    // Some callers count the offset from 1, and so reach the end itself.
    if (position >= peak.start && position <= peak.end) return position;
    sheet_->table().fail(fmt::format(
        "the summit in {} is {}, which lies outside this peak of {} bases; give {}, or -1 for none",
        sheet_->header().describe(*columns_->summit), excerpt(text), peak.end - peak.start,
        columns_->summit_is_offset ? "its distance from the start" : "its position"));
  }

  bool is_reverse() const {
    const std::string_view mark = columns_->strand ? cell(*columns_->strand) : "";
    if (mark == "-" || mark == "-1") return true;
    if (mark == "+" || mark == "1" || mark == "." || mark == "*" || mark == "0" || is_missing(mark))
      return false;
    sheet_->table().fail(fmt::format("the strand in {} is {}, but must be +, - or a full stop",
                                     sheet_->header().describe(*columns_->strand), excerpt(mark)));
  }

  Sheet* sheet_;
  const PeakColumns* columns_;
  std::optional<TargetReader> targets_;
  std::vector<UnreadColumn> unread_;
  std::map<std::string, std::size_t> chromosomes_;
  Peaks peaks_;
};

}  // namespace

Peaks read_peaks(Sheet& sheet, const PeakColumns& columns, const SequenceOptions& options) {
  return PeakReader(sheet, columns, options).read();
}

}  // namespace covey::io
