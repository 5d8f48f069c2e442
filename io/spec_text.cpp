// What TOML needs beside its parser: any bytes in its UTF-8 strings, and a bound on its depth.
#include "io/spec_text.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "io/limits.h"
#include "io/text.h"

namespace covey::io {
namespace {

/// Whether the text opens with one of U+10FE80 to U+10FEFF, which stand for the high bytes.
bool opens_with_stand_in(std::string_view text) {
  return text.size() >= 4 && (text.starts_with("\xF4\x8F\xBA") || text.starts_with("\xF4\x8F\xBB"));
}

/// Of the string or the comment that opens the text, or else 1.
std::size_t toml_token_size(std::string_view text) {
  const char quote = text[0];
  if (quote == '#') return std::min(text.find('\n'), text.size());
  if (quote != '"' && quote != '\'') return 1;
  const bool has_lines = text.size() >= 3 && text[1] == quote && text[2] == quote;
  const std::string_view mark = text.substr(0, has_lines ? 3 : 1);
  for (std::size_t at = mark.size(); at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at).starts_with(mark)) {
      // Quotes just before the closing three belong to the string.
      return has_lines ? std::min(text.find_first_not_of(quote, at), text.size()) : at + 1;
    }
  }
  return text.size();
}

}  // namespace

std::string quote_toml(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    std::size_t size = character_size(text);
    if (size == 0 || opens_with_stand_in(text)) {
      quoted += fmt::format("\\U0010FE{:02X}", lead);
      size = 1;
    } else if (lead == '"' || lead == '\\') {
      quoted += {'\\', text[0]};
    } else if (lead == '\n' || lead == '\t') {
      quoted += lead == '\n' ? "\\n" : "\\t";
    } else if (lead < 0x20 || lead == 0x7F) {
      quoted += fmt::format("\\u{:04X}", lead);
    } else {
      quoted += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return quoted + '"';
}

std::string restore_bytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    if (opens_with_stand_in(text)) {
      bytes += static_cast<char>((text[2] & 0x03) << 6 | (text[3] & 0x3F));
      text.remove_prefix(4);
    } else {
      bytes += text[0];
      text.remove_prefix(1);
    }
  }
  return bytes;
}

void check_toml_nesting(std::string_view toml, std::string_view name) {
  std::vector<int> opened{0};  // The depth just within each open bracket.
  int depth = 0;
  for (std::size_t at = 0; at < toml.size(); at += toml_token_size(toml.substr(at))) {
    const char letter = toml[at];
    if (letter == '.') ++depth;
    if (letter == '[' || letter == '{') opened.push_back(++depth);
    if ((letter == ']' || letter == '}') && opened.size() > 1) opened.pop_back();
    // No key goes on after these. A slash is that of a path given to --set without quotes.
    if (std::string_view("]},\n/").find(letter) != std::string_view::npos) depth = opened.back();
    if (depth > kMaxNesting) {
      throw InputError(fmt::format("{}:{}: this is nested too deeply; the limit is {} levels", name,
                                   1 + std::ranges::count(toml.substr(0, at), '\n'), kMaxNesting));
    }
  }
}

}  // namespace covey::io
