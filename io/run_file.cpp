// Reads run.json back.
#include "io/run_file.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "io/checkpoint.h"
#include "io/descriptor.h"
#include "io/json.h"
#include "io/run_folder.h"

namespace covey::io {
namespace {

Value run_file_value(const nlohmann::json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (!json.is_array()) return {};
  Value::List list;
  for (const nlohmann::json& item : json) list.push_back(run_file_value(item));
  return list;
}

void flatten_run_file(const nlohmann::json& object, const std::string& prefix, Settings& fields) {
  for (auto item = object.begin(); item != object.end(); ++item) {
    if (item->is_object()) {
      flatten_run_file(*item, prefix + item.key() + ".", fields);
    } else {
      fields[prefix + item.key()] = run_file_value(*item);
    }
  }
}

}  // namespace

Settings read_run_file(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kRunFile;
  const Descriptor descriptor = open_for_reading(file);
  std::string text;
  std::array<char, 1 << 14> block{};
  while (const std::size_t size =
             read_bytes(descriptor, std::as_writable_bytes(std::span(block)), file))
    text.append(block.data(), size);

  nlohmann::json root;
  if (!is_nested_too_deeply(text))
    root = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!root.is_object())
    throw DamagedFile(fmt::format("{}: the file is damaged: it is no JSON object", file.string()));
  Settings fields;
  flatten_run_file(root, "", fields);
  const Value& format = field_of(fields, "format");
  if (format.is_integer() && format.integer() > kRunFolderFormat) {
    throw InputError(fmt::format(
        "{}: the run has format version {}, but this release reads up to version {}; it needs a "
        "newer covey",
        file.string(), format.integer(), kRunFolderFormat));
  }
  return fields;
}

const Value& field_of(const Settings& fields, std::string_view key) {
  static const Value kNothing;
  const auto found = fields.find(key);
  return found == fields.end() ? kNothing : found->second;
}

}  // namespace covey::io
