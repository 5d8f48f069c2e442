// Reads back the text files that a run writes.
#include "io/report/files.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <charconv>
#include <limits>

#include "io/byte_reader.h"

namespace covey::io::report {

std::string read_text(const std::filesystem::path& file) {
  ByteReader reader(file, ByteReader::Growth::limited);
  std::string text;
  for (std::string_view block = reader.next(); !block.empty(); block = reader.next()) text += block;
  return text;
}

double number_in(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole ? number : std::numeric_limits<double>::quiet_NaN();
}

CsvRows::CsvRows(std::filesystem::path file) : file_(std::move(file)) {
  std::error_code ignored;
  if (!std::filesystem::exists(file_, ignored)) return;
  text_ = read_text(file_);
  // A spreadsheet that has saved the file may have added this mark.
  if (text_.starts_with("\xEF\xBB\xBF")) place_ = 3;
  read_row();
  header_ = cells_;
  for (std::size_t i = 0; i < header_.size(); ++i) columns_.emplace(header_[i], i);
}

void CsvRows::read_row() {
  ++row_;
  cells_.assign(1, "");
  for (bool quoted = false; place_ < text_.size();) {
    const char letter = text_[place_++];
    if (letter == '"') {
      const bool doubled = quoted && text_[place_] == '"';
      if (doubled) cells_.back() += text_[place_++];
      quoted = doubled || !quoted;
    } else if (!quoted && letter == '\n') {
      return;
    } else if (!quoted && letter == ',') {
      cells_.emplace_back();
    } else if (quoted || letter != '\r') {
      cells_.back() += letter;
    }
  }
}

bool CsvRows::next() {
  if (text_.find_first_not_of("\r\n", place_) == std::string::npos) return false;
  read_row();
  if (cells_.size() == header_.size()) return true;
  throw InputError(
      fmt::format("{}: row {} has {} cells, but the header has {}; was the file edited, or copied "
                  "only in part?",
                  file_.string(), row_, cells_.size(), header_.size()));
}

std::string_view CsvRows::operator[](std::string_view column) const {
  const auto found = columns_.find(column);
  return found == columns_.end() ? std::string_view() : cells_[found->second];
}

}  // namespace covey::io::report
