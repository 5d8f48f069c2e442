// Builds JSON for other programs to read, and guards the parsing of theirs.
#pragma once

#include <covey/value.h>

#include <string>
#include <string_view>

namespace covey::io {

/// An indented object and a line end, nested by the dots of the keys. Where one key is the start of
/// another, the longer keeps its dots. NaN and infinity are null, and a byte that is not UTF-8 is
/// the replacement character.
std::string format_json(const Settings& fields);

/// Whether lists and objects lie more than kMaxNesting deep. Ask before parsing, which takes a
/// hundred bytes for each bracket.
bool is_nested_too_deeply(std::string_view json);

}  // namespace covey::io
