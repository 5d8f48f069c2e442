// Keeps users' text from acting on a terminal, in a spreadsheet or as a path.
#include "frontends/cli/harmless.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace covey::cli {
namespace {

bool is_plain_byte(char byte) {
  return (byte >= ' ' && byte <= '~') || byte == '\t' || byte == '\n';
}

/// DEL and the C1 controls, and the embeddings, overrides and isolates of bidirectional text.
bool is_high_control(utf8proc_int32_t code) {
  return (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

bool is_signed_number(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return false;
  text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return !text.starts_with('-') && error == std::errc() && end == text.data() + text.size() &&
         std::isfinite(number);
}

}  // namespace

std::string without_controls(std::string_view text, StrayBytes strays) {
  std::string shown;
  while (true) {
    const std::size_t plain = std::ranges::find_if_not(text, is_plain_byte) - text.begin();
    shown += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) return shown;
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t found = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const std::size_t size = found > 0 ? found : 1;
    if (found > 0 ? code < ' ' : strays == StrayBytes::spelled) {
      shown += fmt::format("\\x{:02X}", static_cast<unsigned char>(text[0]));
    } else if (found > 0 && is_high_control(code)) {
      shown += fmt::format("\\u{:04X}", code);
    } else {
      shown += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
}

std::string on_one_line(std::string_view text, StrayBytes strays) {
  std::string line(text);
  std::ranges::replace_if(
      line, [](char letter) { return letter == '\t' || letter == '\n' || letter == '\r'; }, ' ');
  return without_controls(line, strays);
}

std::string table_cell(std::string_view text, char delimiter) {
  std::string cell = on_one_line(text, StrayBytes::kept);
  const std::size_t start = cell.find_first_not_of(' ');
  if (start == std::string::npos) return cell;
  if (cell.find_first_of("=+-@") == start && !is_signed_number(cell)) cell.insert(0, 1, '\'');
  // A spreadsheet takes the quotes off a TSV's cell too, and may cut a CSV at semicolons.
  const bool needs_quotes =
      delimiter == '\t' ? cell[start] == '"'
                        : cell.find_first_of(",;\"") != std::string::npos || cell[start] == '#';
  if (!needs_quotes) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::filesystem::path confined_path(std::string_view name) {
  std::string text(name);
  std::ranges::replace(text, '\\', '/');
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '_');
  const std::filesystem::path path = std::filesystem::path(text).lexically_normal();
  std::filesystem::path inside;
  for (const std::filesystem::path& part : path.relative_path()) {
    if (!part.empty() && part != "." && part != "..") inside /= part;
  }
  return inside.empty() ? "_" : inside;
}

}  // namespace covey::cli
