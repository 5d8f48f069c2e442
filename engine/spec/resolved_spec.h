// A spec with every key checked and given a value or a sampler; and the trials that it draws.
#pragma once

#include <covey/model.h>
#include <covey/spec.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/spec_file.h"

namespace covey {

struct Spec::Data {
  io::SpecEntries entries;
};

namespace engine {

class ResolvedSpec {
 public:
  /// `given` overrides `base`, which overrides the keys' fallbacks. `base` is the model's preset,
  /// or the spec that a checkpoint stored. Throws InputError for a key or a value that is wrong.
  ResolvedSpec(const Model& model, const std::vector<Key>& task_keys, const io::SpecEntries& base,
               const io::SpecEntries& given);

  /// The value of a key that cannot vary. It is empty if the key is unset and has no fallback.
  const Value& operator[](std::string_view key) const { return entry(key).value; }
  bool has(std::string_view key) const { return keys_.contains(key); }
  bool is_given(std::string_view key) const { return given_.contains(key); }

  /// Records what an "auto" has turned out to be.
  void settle(std::string_view key, Value value);

  /// Throws InputError with the place that set the key.
  [[noreturn]] void refuse(std::string_view key, std::string_view why) const;

  /// What a trial draws for each key that varies. A draw depends on the seed, the trial's number
  /// and the key's own sampler, so neither more trials nor another key changes it.
  Settings draw(std::int64_t trial) const;
  /// Every key's value in a trial that drew these.
  Settings settings(const Settings& drawn) const;

  /// TOML that resolves to the same; with `commented`, it lists and explains every key.
  std::string text(bool commented = false) const;

  /// The value or sampler of each key that is set, as text. Paths are left out.
  std::map<std::string, std::string, std::less<>> terms() const;

  /// What the user set in vain.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  const io::SpecEntry& entry(std::string_view key) const;
  void apply(const io::SpecEntries& entries);
  /// Setting either key replaces the other.
  void choose_between(const io::SpecEntries& entries, const char* one, const char* other);
  void drop_irrelevant_keys();
  void size_sweep();

  std::map<std::string, Key, std::less<>> keys_;
  io::SpecEntries entries_;
  io::SpecEntries given_;
  std::vector<std::string> irrelevant_;
  std::vector<std::string> warnings_;
};

io::SpecEntries preset_of(const Model& model);

}  // namespace engine
}  // namespace covey
