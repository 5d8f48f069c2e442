// Builds JSON for other programs to read, and guards the parsing of theirs.
#include "io/json.h"

#include <nlohmann/json.hpp>

#include "io/limits.h"

namespace covey::io {
namespace {

using Json = nlohmann::json;

Json to_json(const Value& value) {
  if (value.is_flag()) return value.flag();
  if (value.is_integer()) return value.integer();
  if (value.is_number()) return value.real();
  if (value.is_text()) return value.text();
  if (value.empty()) return nullptr;
  Json list = Json::array();
  for (const Value& item : value.list()) list.push_back(to_json(item));
  return list;
}

}  // namespace

std::string format_json(const Settings& fields) {
  Json root = Json::object();
  for (const auto& [key, value] : fields) {
    Json* object = &root;
    std::size_t start = 0;
    for (std::size_t dot = key.find('.');
         dot != std::string::npos && !fields.contains(key.substr(0, dot));
         dot = key.find('.', start)) {
      object = &(*object)[key.substr(start, dot - start)];
      start = dot + 1;
    }
    (*object)[key.substr(start)] = to_json(value);
  }
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

bool is_nested_too_deeply(std::string_view json) {
  std::int64_t depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < json.size() && depth <= kMaxNesting; ++i) {
    const char letter = json[i];
    if (letter == '"') quoted = !quoted;
    if (quoted && letter == '\\') ++i;
    if (!quoted && (letter == '[' || letter == '{')) ++depth;
    if (!quoted && (letter == ']' || letter == '}')) --depth;
  }
  return depth > kMaxNesting;
}

}  // namespace covey::io
