// What TOML needs beside its parser: any bytes in its UTF-8 strings, and a bound on its depth.
#pragma once

#include <string>
#include <string_view>

namespace covey::io {

/// A TOML string, with its quotes. A byte that is not UTF-8, as in a Latin-1 path, is written as
/// the private-use character U+10FE00 plus its value.
std::string quote_toml(std::string_view text);

/// Turns those characters of a parsed string back into bytes.
std::string restore_bytes(std::string_view text);

/// Throws the InputError "NAME:LINE: CAUSE" if brackets and the dots of keys go deeper than
/// kMaxNesting. The parser would overflow its stack on a key of very many parts.
void check_toml_nesting(std::string_view toml, std::string_view name);

}  // namespace covey::io
