// Streams the entries of the lists at the top of a JSON object, which may be of any size.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/text_reader.h"

namespace covey::io {

/// A number, a flag or a string.
struct JsonScalar {
  std::string text{};  ///< Of a string, or the digits of an integer. Otherwise empty.
  double number = 0;
  bool is_string = false;
};

/// One object of a list, with the wanted keys alone.
struct JsonEntry {
  std::string list{};
  std::int64_t index = 0;
  std::map<std::string, JsonScalar, std::less<>> scalars{};
  /// Of each list, its first few items; none if any is no scalar.
  std::map<std::string, std::vector<JsonScalar>, std::less<>> arrays{};
};

/// Gives `take` each entry of the wanted `lists`, and returns those that the text has and that hold
/// only objects. Nothing else is kept in memory.
std::set<std::string> read_json_lists(TextReader& text, std::span<const std::string_view> lists,
                                      std::span<const std::string_view> keys,
                                      const std::function<void(const JsonEntry&)>& take);

}  // namespace covey::io
