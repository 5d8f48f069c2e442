// The public Spec: entries as the user gave them, not yet checked against any keys.
#include "engine/spec/resolved_spec.h"

namespace covey {

namespace fs = std::filesystem;

Spec::Spec() : data_(std::make_shared<Data>()) {}

Spec Spec::parse(std::string_view toml) {
  Spec spec;
  spec.data_ = std::make_shared<Data>(Data{io::parse_spec(toml, "spec", fs::current_path())});
  return spec;
}

Spec Spec::load(const fs::path& file) {
  Spec spec;
  spec.data_ = std::make_shared<Data>(Data{io::read_spec(file)});
  return spec;
}

namespace {

std::shared_ptr<const Spec::Data> with_entry(Spec::Data data, std::string key,
                                             io::SpecEntry entry) {
  // Of two ways to say one thing, the later replaces the other.
  if (key == "train.steps") data.entries.erase("train.epochs");
  if (key == "train.epochs") data.entries.erase("train.steps");
  if (key == "train.validate_every") data.entries.erase("train.validations");
  if (key == "train.validations") data.entries.erase("train.validate_every");
  data.entries.insert_or_assign(std::move(key), std::move(entry));
  return std::make_shared<Spec::Data>(std::move(data));
}

}  // namespace

Spec& Spec::set(std::string_view key, Value value) {
  data_ = with_entry(*data_, std::string(key),
                     {.value = std::move(value), .folder = fs::current_path()});
  return *this;
}

Spec& Spec::assign(std::string_view assignment) {
  auto [key, entry] = io::parse_assignment(assignment);
  data_ = with_entry(*data_, std::move(key), std::move(entry));
  return *this;
}

Value Spec::get(std::string_view key) const {
  const auto found = data_->entries.find(key);
  return found == data_->entries.end() || found->second.sampler ? Value() : found->second.value;
}

std::string to_string(const Value& value) { return io::format_value(value); }

}  // namespace covey
