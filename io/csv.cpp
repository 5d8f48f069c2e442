// Builds the text of a CSV file.
#include "io/csv.h"

#include <fmt/core.h>

#include <cmath>

#include "io/numbers.h"
#include "io/spec_file.h"
#include "io/text.h"

namespace covey::io {
namespace {

std::string cell_text(const Value& value) {
  if (value.is_text()) {
    const std::string& text = value.text();
    return opens_as_formula(text) && !parse_number(text, DecimalMark::point) ? '\'' + text : text;
  }
  if (!value.is_number() || value.is_integer()) return format_value(value);
  return std::isnan(value.real()) ? "" : fmt::format("{}", value.real());
}

void append_cell(std::string& csv, std::string_view text) {
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos && trim(text) == text) {
    csv += text;
    return;
  }
  csv += '"';
  for (const char letter : text) csv.append(letter == '"' ? 2 : 1, letter);
  csv += '"';
}

}  // namespace

void append_csv_row(std::string& csv, std::span<const Value> cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i > 0) csv += ',';
    append_cell(csv, cell_text(cells[i]));
  }
  csv += '\n';
}

}  // namespace covey::io
