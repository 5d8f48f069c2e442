// Finds the columns of BED, narrowPeak, broadPeak and tables with such a header.
#include "io/peak_columns.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "io/bases.h"
#include "io/column_content.h"
#include "io/column_names.h"
#include "io/numbers.h"
#include "io/sequence_targets.h"
#include "io/text.h"

namespace covey::io {
namespace {

constexpr std::size_t kMostRowsAbovePeaks = 20;

// Where BED and narrowPeak have these.
constexpr std::size_t kBedName = 3;
constexpr std::size_t kBedStrand = 5;
constexpr std::size_t kBedThickStart = 6;
constexpr std::size_t kBedColour = 8;
constexpr std::size_t kBedBlockStarts = 11;
constexpr std::size_t kNarrowPeakSummit = 9;

/// The first cell that spells one of the names, whatever its letter case and punctuation.
std::optional<std::size_t> place_of_name(const std::vector<std::string>& cells,
                                         std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      std::string word = lower_case(cells[i]);
      std::erase_if(word, [](char letter) { return !is_letter(letter) && !is_digit(letter); });
      if (word == name) return i;
    }
  }
  return std::nullopt;
}

bool opens_with_digit(std::string_view cell) { return !cell.empty() && is_digit(cell.front()); }

bool is_strand_mark(std::string_view cell) {
  return cell == "+" || cell == "-" || cell == "." || cell == "*";
}

bool is_spelled_with_bases(std::string_view cell) {
  return resembles_sequence(cell) && std::ranges::all_of(cell, is_letter);
}

/// If the header names the chromosome, the start and the end.
std::optional<PeakColumns> named_interval(const TableHeader& header) {
  const auto chromosome = place_of_name(
      header.names, {"chrom", "chr", "chromosome", "seqnames", "seqname", "contig", "seqid"});
  const auto start = place_of_name(header.names, {"chromstart", "start", "begin"});
  const auto end = place_of_name(header.names, {"chromend", "end", "stop"});
  if (!chromosome || !start || !end) return std::nullopt;
  return PeakColumns{.chromosome = *chromosome, .start = *start, .end = *end};
}

/// So that a faulty first peak is reported, and not passed over as a title.
bool may_be_peak(const TableRow& row, std::span<const TableRow> all) {
  const auto may_be_number = [&](std::size_t column) {
    const std::string_view cell = cell_at(row, column);
    return resembles_number(cell) || (!cell.empty() && is_missing(cell));
  };
  const auto is_on_its_chromosome = [&](const TableRow& other) {
    return cell_at(other, 0) == cell_at(row, 0) && opens_with_digit(cell_at(other, 1));
  };
  return may_be_number(1) || may_be_number(2) || std::ranges::any_of(all, is_on_its_chromosome);
}

/// The header that the table has, supposing that it holds peaks.
TableHeader header_over_peaks(const TableReader& table) {
  const std::span<const TableRow> rows = table.sample();
  std::size_t above = 0;
  while (above < std::min(rows.size(), kMostRowsAbovePeaks) && !may_be_peak(rows[above], rows)) {
    ++above;
    if (TableHeader header = header_from(rows[above - 1], table, above); named_interval(header))
      return header;
  }
  const std::size_t width = usual_width(rows.subspan(above));
  if (above > 0 && filled_size(rows[above - 1].cells) == width)
    return header_from(rows[above - 1], table, above);
  const std::optional<TableRow>& comment = table.comment();
  if (above == 0 && comment && filled_size(comment->cells) >= width) {
    if (TableHeader header = header_from(*comment, table, 0); named_interval(header)) return header;
  }
  return {.width = width, .rows_above_data = above};
}

class PeakColumnFinder {
 public:
  PeakColumnFinder(const TableReader& table, const TableHeader& header,
                   const SequenceOptions& options)
      : header_(&header), options_(&options) {
    const std::optional<PeakColumns> named = named_interval(header);
    is_named_ = named.has_value();
    columns_ = named.value_or(PeakColumns{});
    for (const TableRow& row : table.sample().subspan(header.rows_above_data)) {
      if (!is_browser_line(cell_at(row, 0))) rows_.push_back(row);
    }
  }

  bool names_chromosomes() const {
    return mostly_in(columns_.chromosome,
                     [](std::string_view cell) { return lower_case(cell.substr(0, 3)) == "chr"; });
  }

  bool holds_peaks() const {
    const bool is_plain = is_named_ || names_chromosomes();
    const auto has_interval = [&](const TableRow& row) {
      if (is_plain) {
        return opens_with_digit(cell_at(row, columns_.start)) &&
               opens_with_digit(cell_at(row, columns_.end));
      }
      return column_number(cell_at(row, 1)) && length_of(row) >= 0 &&
             !is_spelled_with_bases(cell_at(row, 0));
    };
    if (rows_.empty()) return is_named_;
    if (header_->width < 3 || !mostly(has_interval)) return false;
    // A trained model remembers its column of sequences, and may yet be given peaks.
    if (!options_->sequence_column.empty() && options_->genome.empty()) return false;
    return !first_column([&](std::size_t column) { return holds_sequences(column); });
  }

  PeakColumns choose(const Sheet& sheet) {
    if (options_->read_targets && options_->target_column != "none") find_target(sheet);
    find_strand();
    find_first_base();
    find_summit();
    if (names().empty() && is_free(kBedName)) columns_.name = kBedName;
    if (!names().empty()) {
      columns_.name = first_column([&](std::size_t column) {
        return is_free(column) && classify_column_name(names()[column]) == ColumnName::name;
      });
    }
    return columns_;
  }

 private:
  const std::vector<std::string>& names() const { return header_->names; }

  /// So that a faulty row is reported, and does not change what the table is taken for.
  bool mostly(const std::function<bool(const TableRow&)>& test) const {
    return 2 * std::ranges::count_if(rows_, test) >= std::ssize(rows_);
  }
  bool mostly_in(std::size_t column, const std::function<bool(std::string_view)>& test) const {
    return mostly([&](const TableRow& row) { return test(cell_at(row, column)); });
  }

  std::optional<std::size_t> first_column(const std::function<bool(std::size_t)>& test) const {
    for (std::size_t column = 0; column < header_->width; ++column) {
      if (test(column)) return column;
    }
    return std::nullopt;
  }

  bool is_free(std::size_t column) const {
    return column < header_->width && column != columns_.chromosome && column != columns_.start &&
           column != columns_.end && column != columns_.strand && column != columns_.summit &&
           column != columns_.target;
  }

  static std::int64_t number_at(const TableRow& row, std::size_t column) {
    return parse_coordinate(cell_at(row, column)).value_or(-1);
  }

  /// Negative if the row has no interval.
  std::int64_t length_of(const TableRow& row) const {
    const std::int64_t start = number_at(row, columns_.start);
    return start < 0 ? -1 : number_at(row, columns_.end) - start;
  }

  bool lies_inside(const TableRow& row, std::size_t column) const {
    return number_at(row, column) >= number_at(row, columns_.start) &&
           number_at(row, column) <= number_at(row, columns_.end);
  }

  /// A name such as GATA or CTCF looks like bases, but is short and not as long as its peak.
  bool holds_sequences(std::size_t column) const {
    constexpr std::int64_t kLongerThanAFactor = 12;
    const bool is_so_named =
        !names().empty() &&
        (classify_column_name(names()[column]) == ColumnName::sequence ||
         (!names()[column].empty() && names()[column] == options_->sequence_column));
    return is_free(column) && mostly([&](const TableRow& row) {
             const std::string_view cell = cell_at(row, column);
             return resembles_sequence(cell) &&
                    (is_so_named || std::ssize(cell) >= kLongerThanAFactor ||
                     (cell.size() > 2 && std::ssize(cell) == length_of(row)));
           });
  }

  /// A score is never the target unasked: it ranks peaks, which are all positives.
  void find_target(const Sheet& sheet) {
    if (!options_->target_column.empty()) {
      columns_.target = sheet.column_for(options_->target_column, "data.target_column");
      return;
    }
    columns_.target = first_column([&](std::size_t column) {
      return !names().empty() && classify_column_name(names()[column]) == ColumnName::label;
    });
    if (columns_.target) return;
    columns_.target = first_column([&](std::size_t column) {
      return is_free(column) && holds_label_words(rows_, column, options_->positive_label);
    });
  }

  void find_strand() {
    columns_.strand = place_of_name(names(), {"strand"});
    if (columns_.strand) return;
    if (is_free(kBedStrand) && mostly_in(kBedStrand, is_strand_mark)) {
      columns_.strand = kBedStrand;
      return;
    }
    const auto has_direction = [](std::string_view cell) { return cell == "+" || cell == "-"; };
    columns_.strand = first_column([&](std::size_t column) {
      return column < kBedStrand && is_free(column) && mostly_in(column, has_direction);
    });
  }

  /// MACS's .xls and the tables of R's GenomicRanges count from 1, and their lengths show it.
  void find_first_base() {
    const std::optional<std::size_t> length = place_of_name(names(), {"length", "width"});
    const auto includes_end = [&](const TableRow& row) {
      return number_at(row, *length) == length_of(row) + 1;
    };
    if (length ? mostly(includes_end) : place_of_name(names(), {"abssummit"}).has_value())
      columns_.first_base = 1;
  }

  bool holds_offsets(std::size_t column) const {
    return mostly_in(column,
                     [](std::string_view cell) { return cell == "-1" || parse_coordinate(cell); });
  }

  void find_summit() {
    const auto named = place_of_name(
        names(), {"abssummit", "summit", "summitoffset", "summitposition", "peakoffset", "peak"});
    if (named && is_free(*named) && holds_offsets(*named)) {
      columns_.summit = named;
      columns_.summit_is_offset =
          !place_of_name(names(), {"abssummit"}) &&
          mostly([&](const TableRow& row) { return number_at(row, *named) <= length_of(row); });
    } else if (is_narrow_peak()) {
      columns_.summit = kNarrowPeakSummit;
    }
  }

  /// BED's own tenth column counts blocks. Columns past the tenth, as IDR adds them, may be any.
  bool is_narrow_peak() const {
    const auto is_number = [](std::string_view cell) { return cell == "." || parse_number(cell); };
    const auto has_blocks = [](const TableRow& row) {
      std::string_view starts = cell_at(row, kBedBlockStarts);
      if (starts.ends_with(',')) starts.remove_suffix(1);
      return (starts == "0" || starts.starts_with("0,")) &&
             std::ranges::count(starts, ',') + 1 == number_at(row, kNarrowPeakSummit);
    };
    const auto has_thick_part = [&](const TableRow& row) {
      const std::string_view colour = cell_at(row, kBedColour);
      return lies_inside(row, kBedThickStart) && lies_inside(row, kBedThickStart + 1) &&
             number_at(row, kBedThickStart + 1) > 0 &&
             (colour == "0" || std::ranges::count(colour, ',') == 2);
    };
    return columns_.start == 1 && columns_.end == 2 && is_free(kNarrowPeakSummit) &&
           (!is_named_ || columns_.strand == kBedStrand) && holds_offsets(kNarrowPeakSummit) &&
           mostly_in(kBedThickStart, is_number) && !std::ranges::all_of(rows_, has_blocks) &&
           !std::ranges::all_of(rows_, has_thick_part);
  }

  const TableHeader* header_;
  const SequenceOptions* options_;
  PeakColumns columns_;
  bool is_named_ = false;       ///< Whether a header names the chromosome, the start and the end.
  std::vector<TableRow> rows_;  ///< The sample's peaks.
};

}  // namespace

bool is_browser_line(std::string_view line) {
  line = trim(line);
  const std::string_view word(line.begin(), std::ranges::find_if(line, is_space));
  return word == "track" || word == "browser";
}

void skip_browser_lines(LineReader& lines) {
  constexpr std::size_t kLinesAtTheTop = 100;
  const std::vector<std::string_view> top = lines.peek(kLinesAtTheTop);
  std::size_t count = 0;
  for (std::size_t i = 0; i < top.size(); ++i) {
    // A header may open with a column "track", but has no settings.
    const bool has_settings = top[i].starts_with("browser ") || top[i] == "track" ||
                              top[i].find('=') != std::string_view::npos;
    if (is_browser_line(top[i]) && has_settings) {
      count = i + 1;
    } else if (!trim(top[i]).empty() && !top[i].starts_with('#')) {
      break;
    }
  }
  for (; count > 0; --count) lines.next();
}

std::optional<std::int64_t> parse_coordinate(std::string_view cell) {
  constexpr double kBeyondAnyGenome = 1e15;
  if (!opens_with_digit(cell)) return std::nullopt;
  double largest = -1;  // "1.000" and "1,000" are both a thousand.
  for (const DecimalMark mark : {DecimalMark::point, DecimalMark::comma}) {
    const double number = parse_number(cell, mark).value_or(-1);
    if (number == std::floor(number)) largest = std::max(largest, number);
  }
  if (largest < 0 || largest >= kBeyondAnyGenome) return std::nullopt;
  const auto number = static_cast<std::int64_t>(largest);
  // A spreadsheet's 1.23E+08 has lost digits, whereas R writes 1e+05 only where that is exact.
  const std::size_t exponent = cell.find('E');
  if (exponent != std::string_view::npos &&
      std::ranges::count_if(cell.substr(0, exponent), is_digit) <
          std::ssize(std::to_string(number))) {
    return std::nullopt;
  }
  return number;
}

std::optional<TableHeader> find_peak_header(const TableReader& table,
                                            const SequenceOptions& options) {
  TableHeader header = header_over_peaks(table);
  if (!PeakColumnFinder(table, header, options).holds_peaks()) return std::nullopt;
  return header;
}

std::optional<PeakColumns> find_peak_columns(const Sheet& sheet, const SequenceOptions& options) {
  PeakColumnFinder finder(sheet.table(), sheet.header(), options);
  if (!finder.holds_peaks()) return std::nullopt;
  return finder.choose(sheet);
}

bool surely_holds_peaks(const TableReader& table) {
  const SequenceOptions options;
  const TableHeader header = header_over_peaks(table);
  const PeakColumnFinder finder(table, header, options);
  return finder.holds_peaks() && finder.names_chromosomes();
}

}  // namespace covey::io
