// Gives one spelling to text that different systems store as different bytes.
#include "io/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "io/text.h"

namespace covey::io {
namespace {

bool is_high_byte(char byte) { return static_cast<unsigned char>(byte) >= 0x80; }

/// Windows-1252 is Latin-1, but for these.
char32_t windows_character(unsigned char byte) {
  constexpr std::u16string_view kFrom128 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  static_assert(kFrom128.size() == 32);
  return byte < 0xA0 ? kFrom128[byte - 0x80] : byte;
}

void append_composed(std::string& text, std::string_view piece) {
  utf8proc_uint8_t* composed = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(piece.data()), std::ssize(piece),
                   &composed, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, void (*)(void*)> owner(composed, std::free);
  if (size < 0) throw std::bad_alloc();  // The piece is valid UTF-8, so nothing else can fail.
  text.append(reinterpret_cast<const char*>(composed), static_cast<std::size_t>(size));
}

}  // namespace

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;  // Without a branch, the loop becomes vector code.
  for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  return bits < 0x80;
}

std::string as_utf8(std::string_view text) {
  std::string converted;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    converted += text.substr(0, size);
    if (size == 0) append_utf8(converted, windows_character(text[0]));
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return converted;
}

std::string normalized(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  // Sorting a run of accents takes the square of its length. No word is as long as this.
  constexpr std::size_t kLongestPiece = 512;
  const std::string valid = as_utf8(text);
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::size_t plain = std::ranges::find_if(rest, is_high_byte) - rest.begin();
    if (plain == rest.size()) return result.append(rest);
    // An accent may belong to the letter before it.
    const std::size_t start = plain > 0 ? plain - 1 : 0;
    std::size_t end = plain;
    while (end < std::min(rest.size(), start + kLongestPiece) && is_high_byte(rest[end])) {
      end += character_size(rest.substr(end));
    }
    append_composed(result.append(rest.substr(0, start)), rest.substr(start, end - start));
    rest.remove_prefix(end);
  }
  return result;
}

}  // namespace covey::io
