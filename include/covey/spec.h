// The description of a job, and the keys that it may hold.
#pragma once

#include <covey/value.h>

#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace covey {

/// A key that a spec may set, with the values that it takes.
struct Key {
  /// `paths`, `integers` and `reals` take one or a list. `list` takes any, and leaves it to
  /// `check`.
  enum class Type { flag, integer, real, text, paths, integers, reals, list };

  std::string name{};  ///< In full, such as "model.motifs".
  Type type = Type::real;
  Value fallback{};  ///< What holds when neither the spec nor the preset sets the key.
  double min = -std::numeric_limits<double>::infinity();   ///< Included.
  double max = std::numeric_limits<double>::infinity();    ///< Included.
  double below = std::numeric_limits<double>::infinity();  ///< An upper bound that is excluded.
  std::vector<std::string> words{};  ///< All that a text key takes; what else a number key takes.
  std::string help{};
  /// Optional: says what is wrong with a value of the right type, or returns "".
  std::function<std::string(const Value&)> check{};
};

/// Values and samplers that override a model's preset. They are checked against the model's keys
/// when the spec is used, and an error then names the line or the option that set them.
class Spec {
 public:
  Spec();

  /// From TOML text. Relative paths start at the current folder.
  static Spec parse(std::string_view toml);
  /// From a TOML file. Relative paths start at the file's folder.
  static Spec load(const std::filesystem::path& file);

  /// Replaces the key's value or sampler.
  Spec& set(std::string_view key, Value value);
  /// The same from "KEY=VALUE", where VALUE is a TOML value or sampler, or else plain text.
  Spec& assign(std::string_view assignment);

  /// The key's value. It is empty if this spec does not set the key, or sets a sampler.
  Value get(std::string_view key) const;

  struct Data;
  const Data& data() const { return *data_; }  ///< For covey's own use.

 private:
  std::shared_ptr<const Data> data_;
};

/// A value as TOML spells it.
std::string to_string(const Value& value);

}  // namespace covey
