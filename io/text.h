// Small operations on text that may hold any bytes. None depends on the locale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace covey::io {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_space(char letter) { return letter == ' ' || letter == '\t'; }
constexpr bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

inline bool is_one_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Without the spaces, tabs and no-break spaces at either end.
std::string_view trim(std::string_view text);

/// Whether a line is what text that was copied from a README or a chat has above and below it.
inline bool is_markdown_fence(std::string_view line) { return line.starts_with("```"); }

/// Whether a spreadsheet would take a cell that opens so for a formula, unless it is a number.
constexpr bool opens_as_formula(std::string_view cell) {
  const std::size_t start = cell.find_first_not_of(' ');
  return start != std::string_view::npos && cell.find_first_of("=+-@\t\r") == start;
}

std::string lower_case(std::string_view text);

/// The bytes of the valid UTF-8 character that opens `text`, or 0 if there is none.
std::size_t character_size(std::string_view text);
bool is_utf8(std::string_view text);
void append_utf8(std::string& text, char32_t code);

/// Safe for a terminal: control characters and stray bytes are spelled \xNN.
std::string printable(std::string_view text);

/// For a message: printable, in double quotes, and cut short if it is long.
std::string excerpt(std::string_view text);

/// Such as "a, b or c", where `conjunction` is "or".
std::string listing(std::span<const std::string> items, std::string_view conjunction);

}  // namespace covey::io
