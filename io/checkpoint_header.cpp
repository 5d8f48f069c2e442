// The JSON header of a .covey file.
#include "io/checkpoint_header.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "io/checksum.h"
#include "io/json.h"
#include "io/limits.h"
#include "io/text.h"

namespace covey::io {
namespace {

using Json = nlohmann::json;

// JSON has no form for a number that is not finite, nor for text that is not UTF-8, as a path may
// be. Both are wrapped in an object, which no other value is.
Json encode(const Value& value) {
  if (value.empty()) return nullptr;
  if (value.is_flag()) return value.flag();
  if (value.is_integer()) return value.integer();
  if (value.is_number()) {
    if (std::isfinite(value.real())) return value.real();
    return {{"real", std::isnan(value.real()) ? "nan" : fmt::format("{}", value.real())}};
  }
  if (value.is_text()) {
    if (is_utf8(value.text())) return value.text();
    std::string hex;
    for (const char byte : value.text()) {
      hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
    return {{"hex", hex}};
  }
  Json list = Json::array();
  for (const Value& item : value.list()) list.push_back(encode(item));
  return list;
}

Json encode_settings(const Settings& settings) {
  Json object = Json::object();
  for (const auto& [key, value] : settings) object[key] = encode(value);
  return object;
}

Json encode_tensors(const std::vector<TensorEntry>& entries) {
  Json tensors = Json::array();
  for (const TensorEntry& entry : entries) {
    tensors.push_back({{"name", encode(entry.name)},
                       {"dtype", entry.dtype},
                       {"shape", entry.shape},
                       {"offset", entry.offset},
                       {"bytes", entry.bytes},
                       {"checksum", to_hex(entry.checksum)}});
  }
  return tensors;
}

Json encode_member(const StoredMember& member, const MemberEntries& entries) {
  Json object = {{"id", encode(member.id)},
                 {"step", member.step},
                 {"weight", encode(member.weight)},
                 {"settings", encode_settings(member.settings)}};
  object["tensors"] = encode_tensors(entries.tensors);
  if (!member.progress.empty()) object["progress"] = encode_settings(member.progress);
  if (!entries.state.empty()) object["state"] = encode_tensors(entries.state);
  return object;
}

/// One JSON value, with the key that names it in errors.
class Field {
 public:
  Field(const Json& json, std::string_view key, std::string_view file)
      : json_(&json), key_(key), file_(file) {}

  Field operator[](const char* key) const {
    if (!json_->is_object()) fail("is not an object");
    const auto found = json_->find(key);
    if (found == json_->end()) Field(*json_, key, file_).fail("is missing");
    return {*found, key, file_};
  }

  bool has(const char* key) const { return json_->contains(key); }

  std::vector<Field> items() const {
    if (!json_->is_array()) fail("is not a list");
    std::vector<Field> fields;
    for (const Json& item : *json_) fields.emplace_back(item, key_, file_);
    return fields;
  }

  std::int64_t integer() const {
    if (!json_->is_number_integer() ||
        (json_->is_number_unsigned() && json_->get<std::uint64_t>() > INT64_MAX)) {
      fail("is not a 64-bit integer");
    }
    return json_->get<std::int64_t>();
  }

  std::int64_t size() const {
    if (integer() < 0) fail("is negative");
    return integer();
  }

  double real() const {
    if (json_->is_number()) return json_->get<double>();
    const std::string name = json_->contains("real") ? (*this)["real"].plain_text() : "";
    if (name == "inf") return std::numeric_limits<double>::infinity();
    if (name == "-inf") return -std::numeric_limits<double>::infinity();
    if (name != "nan") fail("is not a number");
    return std::numeric_limits<double>::quiet_NaN();
  }

  std::string text() const {
    if (!json_->contains("hex")) return plain_text();
    const std::string hex = (*this)["hex"].plain_text();
    std::string bytes;
    for (std::size_t i = 0; i < hex.size(); i += 2) {
      bytes += static_cast<char>(from_hex(hex.substr(i, 2), 2));
    }
    return bytes;
  }

  std::uint64_t checksum() const { return from_hex(plain_text(), 16); }

  Value value() const {
    if (json_->is_null()) return {};
    if (json_->is_boolean()) return json_->get<bool>();
    if (json_->is_number_integer()) return integer();
    if (json_->is_number() || json_->contains("real")) return real();
    if (!json_->is_array()) return text();
    Value::List list;
    for (const Field& item : items()) list.push_back(item.value());
    return list;
  }

  Settings settings() const {
    if (!json_->is_object()) fail("is not an object");
    Settings settings;
    for (auto item = json_->begin(); item != json_->end(); ++item) {
      settings[item.key()] = Field(item.value(), item.key(), file_).value();
    }
    return settings;
  }

  [[noreturn]] void fail(std::string_view fault) const {
    throw DamagedFile(fmt::format("{}: the header is faulty: {} {}", file_, excerpt(key_), fault));
  }

 private:
  std::string plain_text() const {
    if (!json_->is_string()) fail("is not text");
    return json_->get<std::string>();
  }

  std::uint64_t from_hex(const std::string& hex, std::size_t digits) const {
    std::uint64_t number = 0;
    const char* end = hex.data() + hex.size();
    if (hex.size() != digits || std::from_chars(hex.data(), end, number, 16).ptr != end) {
      fail("is not hexadecimal");
    }
    return number;
  }

  const Json* json_;
  std::string_view key_;
  std::string_view file_;
};

CheckpointKind decode_kind(const Field& field) {
  using enum CheckpointKind;
  for (const CheckpointKind kind : {model, ensemble, members}) {
    if (field.text() == to_string(kind)) return kind;
  }
  field.fail(fmt::format("is {}, which this release does not know", excerpt(field.text())));
}

std::vector<TensorEntry> decode_tensors(const Field& list) {
  std::vector<TensorEntry> entries;
  for (const Field& tensor : list.items()) {
    TensorEntry& entry = entries.emplace_back();
    entry.name = tensor["name"].text();
    entry.dtype = tensor["dtype"].text();
    for (const Field& axis : tensor["shape"].items()) entry.shape.push_back(axis.size());
    entry.offset = static_cast<std::uint64_t>(tensor["offset"].size());
    entry.bytes = static_cast<std::uint64_t>(tensor["bytes"].size());
    entry.checksum = tensor["checksum"].checksum();
  }
  return entries;
}

}  // namespace

std::string encode_header(const Checkpoint& checkpoint, const TensorIndex& index) {
  Json members = Json::array();
  for (std::size_t i = 0; i < index.size(); ++i) {
    members.push_back(encode_member(checkpoint.members[i], index[i]));
  }
  Json header = {{"kind", std::string(to_string(checkpoint.kind))},
                 {"written_by", encode(checkpoint.written_by)},
                 {"model", encode(checkpoint.model)},
                 {"run", encode(checkpoint.run)},
                 {"spec", encode(checkpoint.spec)},
                 {"task", encode_settings(checkpoint.task)}};
  header["members"] = std::move(members);
  if (!checkpoint.data.empty()) header["data"] = encode_settings(checkpoint.data);
  return header.dump(-1, ' ', false, Json::error_handler_t::replace);
}

CheckpointHeader decode_header(std::string_view json, std::string_view file) {
  if (is_nested_too_deeply(json)) {
    throw DamagedFile(
        fmt::format("{}: the header is nested deeper than the limit of {}", file, kMaxNesting));
  }
  const Json parsed = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!parsed.is_object()) throw DamagedFile(fmt::format("{}: the header is no JSON object", file));
  const Field root(parsed, "", file);

  CheckpointHeader header;
  Checkpoint& checkpoint = header.checkpoint;
  checkpoint.kind = decode_kind(root["kind"]);
  checkpoint.written_by = root["written_by"].text();
  checkpoint.model = root["model"].text();
  checkpoint.run = root["run"].text();
  checkpoint.spec = root["spec"].text();
  checkpoint.task = root["task"].settings();
  if (root.has("data")) checkpoint.data = root["data"].settings();
  for (const Field& field : root["members"].items()) {
    StoredMember& member = checkpoint.members.emplace_back();
    member.id = field["id"].text();
    member.step = field["step"].integer();
    member.weight = field["weight"].real();
    member.settings = field["settings"].settings();
    if (field.has("progress")) member.progress = field["progress"].settings();
    MemberEntries& entries = header.index.emplace_back();
    entries.tensors = decode_tensors(field["tensors"]);
    if (field.has("state")) entries.state = decode_tensors(field["state"]);
  }
  if (checkpoint.members.empty()) root["members"].fail("is empty");
  return header;
}

}  // namespace covey::io
