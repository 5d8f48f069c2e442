// Streams the rows of a delimited table.
#include "io/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "io/failed_download.h"
#include "io/limits.h"
#include "io/numbers.h"
#include "io/text.h"

namespace covey::io {
namespace {

constexpr std::size_t kSampleRows = 1000;
constexpr std::size_t kSampleBytes = 4 << 20;
constexpr std::size_t kLeastSampleRows = 3;

// A tie goes to the earlier one: a cell is more likely to hold a comma than a semicolon or a tab.
constexpr std::array kDelimiters{'\t', ';', ',', ' '};

bool is_comment(std::string_view line) {
  // What a spreadsheet writes for a failed formula is a cell, and its row must not vanish.
  constexpr std::array<std::string_view, 7> kFailures{"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                                      "#NUM!", "#NAME?",  "#NULL!"};
  line = trim(line);
  if (line.size() <= 5 && line.starts_with("sep=")) return true;  // Excel's hint.
  if (is_markdown_fence(line)) return true;
  return line.starts_with('#') && std::ranges::none_of(kFailures, [line](std::string_view failure) {
           return line.starts_with(failure);
         });
}

std::size_t cell_end(std::string_view text, char delimiter) {
  if (delimiter != ' ') return std::min(text.find(delimiter), text.size());
  return static_cast<std::size_t>(std::ranges::find_if(text, is_space) - text.begin());
}

/// Appends the content of the quoted text that opens `text`, and returns what follows it.
std::optional<std::string_view> unquote(std::string_view text, std::string& content) {
  while (text.starts_with('"')) {
    const std::size_t close = text.find('"', 1);
    if (close == std::string_view::npos) return std::nullopt;
    content += text.substr(1, close - 1);
    text.remove_prefix(close + 1);
    if (text.starts_with('"')) content += '"';
  }
  return text;
}

/// False if a quote is left open. Cells point into `line`, or into `unquoted`. It stops at one cell
/// over the limit.
bool split(std::string_view line, char delimiter, std::vector<std::string_view>& cells,
           std::string& unquoted) {
  cells.clear();
  unquoted.clear();
  // So that appending never moves the earlier cells.
  if (line.find('"') != std::string_view::npos) unquoted.reserve(line.size());
  if (delimiter == ' ') line = trim(line);
  while (true) {
    std::size_t end = cell_end(line, delimiter);
    std::string_view cell = trim(line.substr(0, end));
    if (cell.starts_with('"')) {
      const std::size_t start = unquoted.size();
      const std::optional<std::string_view> rest = unquote(line.substr(line.find('"')), unquoted);
      if (!rest) return false;
      line = *rest;
      end = cell_end(line, delimiter);
      unquoted += line.substr(0, end);
      cell = trim(std::string_view(unquoted).substr(start));
    }
    if (cell.starts_with('\'') && opens_as_formula(cell.substr(1))) cell.remove_prefix(1);
    cells.push_back(cell);
    if (end == line.size() || std::ssize(cells) > kMaxCells) return true;
    line.remove_prefix(end + 1);
    if (delimiter == ' ') line = trim(line);
  }
}

/// As in "0 0,5 0,25": the line has several words, and each comma lies within a number.
bool has_only_decimal_commas(std::string_view line) {
  std::size_t words = 0;
  for (line = trim(line); !line.empty(); ++words) {
    const std::string_view word = line.substr(0, cell_end(line, ' '));
    const bool has_comma = word.find(',') != std::string_view::npos;
    if (has_comma && (word.starts_with(',') || word.ends_with(',') || !parse_number(word))) {
      return false;
    }
    line = trim(line.substr(word.size()));
  }
  return words > 1;
}

/// The delimiter that cuts the most lines into one same number of cells, among those that cut at
/// least half of the lines at all.
char detect_delimiter(std::vector<std::string_view> lines) {
  std::erase_if(lines,
                [](std::string_view line) { return trim(line).empty() || is_comment(line); });
  std::vector<std::string_view> cells;
  std::string unquoted;
  char best = kDelimiters.front();
  std::size_t best_agreement = 0;
  for (const char delimiter : kDelimiters) {
    if (delimiter == ',' && std::ranges::all_of(lines, has_only_decimal_commas)) continue;
    std::map<std::size_t, std::size_t> lines_by_width;
    std::size_t cut = 0;
    std::size_t agreement = 0;
    for (const std::string_view line : lines) {
      if (!split(line, delimiter, cells, unquoted) || cells.size() < 2) continue;
      ++cut;
      agreement = std::max(agreement, ++lines_by_width[cells.size()]);
    }
    // Spaces would hide a tab-separated table's empty cells, and shift the others into their place.
    if (delimiter == '\t' && cut == lines.size()) return delimiter;
    if (2 * cut >= lines.size() && agreement > best_agreement) {
      best = delimiter;
      best_agreement = agreement;
    }
  }
  return best;
}

}  // namespace

TableReader::TableReader(LineReader& lines) : lines_(&lines) {
  std::string comment;
  std::int64_t comment_line = 0;
  for (auto ahead = lines.peek(1); !ahead.empty(); ahead = lines.peek(1)) {
    const std::string_view line = trim(ahead[0]);
    if (line.starts_with('<') || line.starts_with("version ")) {
      if (const std::string_view cause = failed_download(line); !cause.empty())
        lines.fail_file(cause);
    }
    if (!line.empty() && !is_comment(line)) break;
    if (line.starts_with('#')) {
      comment = line.substr(1);
      comment_line = lines.line_number() + 1;
    }
    lines.next();
  }
  delimiter_ = detect_delimiter(lines.peek(kSampleRows));
  if (comment_line > 0 && split(comment, delimiter_, cells_, unquoted_)) {
    comment_ = TableRow{.line = comment_line, .cells = {cells_.begin(), cells_.end()}};
  }

  std::size_t bytes = 0;
  while (sample_.size() < (bytes < kSampleBytes ? kSampleRows : kLeastSampleRows) && read_row()) {
    sample_.push_back({.line = line_number_, .cells = {cells_.begin(), cells_.end()}});
    for (const std::string_view cell : cells_) bytes += cell.size() + 1;
  }
}

bool TableReader::next() {
  if (replayed_ == sample_.size()) return read_row();
  const TableRow& row = sample_[replayed_++];
  cells_.assign(row.cells.begin(), row.cells.end());
  line_number_ = row.line;
  return true;
}

bool TableReader::read_row() {
  while (const std::optional<std::string_view> line = lines_->next()) {
    if (is_comment(*line)) {
      note_comment(*line);
      continue;
    }
    line_number_ = lines_->line_number();
    if (!split(*line, delimiter_, cells_, unquoted_)) {
      fail("a double quote is not closed on its line; a cell cannot hold a line break");
    }
    if (std::ssize(cells_) > kMaxCells) {
      fail(
          fmt::format("the row has more than {} cells, which is the limit; are its line ends lost?",
                      kMaxCells));
    }
    if (filled_size(cells_) == 0) continue;
    last_width_ = cells_.size();
    return true;
  }
  return false;
}

void TableReader::note_comment(std::string_view line) {
  if (last_width_ < 2 || !split(line, delimiter_, cells_, unquoted_)) return;
  if (cells_.size() == last_width_ && !line.starts_with("# ")) {
    commented_rows_.push_back(lines_->line_number());
  }
}

}  // namespace covey::io
