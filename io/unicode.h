// Gives one spelling to text that different systems store as different bytes.
#pragma once

#include <string>
#include <string_view>

namespace covey::io {

bool is_ascii(std::string_view text);

/// With each byte that is not part of a UTF-8 character taken as Windows-1252.
std::string as_utf8(std::string_view text);

/// As UTF-8 in Unicode's composed form (NFC). A Mac stores an accent as a character of its own.
std::string normalized(std::string_view text);

}  // namespace covey::io
