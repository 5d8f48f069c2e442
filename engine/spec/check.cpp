// Checks what a spec gives for a key.
#include <covey/error.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/spec/keys.h"
#include "io/data_paths.h"
#include "io/spellings.h"
#include "io/suggest.h"

namespace covey::engine {
namespace {

using enum Key::Type;

bool may_vary(const Key& key) {
  return key.name == "train.batch" || key.name.starts_with("optimizer.") ||
         (key.name.starts_with("model.") && key.name != "model.name" && key.type != paths);
}

std::string describe_bounds(const Key& key) {
  const bool has_min = std::isfinite(key.min);
  if (std::isfinite(key.below)) {
    return (has_min ? fmt::format(" of at least {} and", key.min) : "") +
           fmt::format(" below {}", key.below);
  }
  if (std::isfinite(key.max)) {
    return has_min ? fmt::format(" from {} to {}", key.min, key.max)
                   : fmt::format(" up to {}", key.max);
  }
  return has_min ? fmt::format(" of at least {}", key.min) : "";
}

/// Each of these returns an empty value for what the key does not take.
Value as_number(const Key& key, const Value& value) {
  if (!value.is_number()) return {};
  const double number = value.real();
  if (!std::isfinite(number) || number < key.min || number > key.max || number >= key.below)
    return {};
  if (key.type == real || key.type == reals) return number;
  if (value.is_integer()) return value;
  return number == std::round(number) && std::abs(number) < 0x1p62 ? Value(std::llround(number))
                                                                   : Value();
}

Value as_numbers(const Key& key, const Value& value) {
  if (!value.is_list()) return as_number(key, value);
  Value::List numbers = value.list();
  for (Value& number : numbers) {
    number = as_number(key, number);
    if (number.empty()) return {};
  }
  return numbers.empty() ? Value() : Value(numbers);
}

Value as_text(const Value& value, const io::SpecEntry& entry) {
  if (value.is_text()) return value;
  if (value.is_list() || value.empty()) return {};
  return entry.literal.empty() || entry.value.is_list() ? io::format_value(value) : entry.literal;
}

Value as_paths(const Value& value, const io::SpecEntry& entry) {
  Value::List all = value.is_list() ? value.list() : Value::List{value};
  for (Value& path : all) {
    path = as_text(path, entry);
    if (path.empty() || path.text().empty()) return {};
    if (io::is_standard_input(path.text())) continue;
    std::filesystem::path full = entry.folder / io::Spellings().on_disk(entry.folder, path.text());
    // Dropping ".." by the text alone would be wrong after a symbolic link.
    if (std::ranges::find(full, "..") == full.end()) full = full.lexically_normal();
    path = full.string();
  }
  if (all.empty()) return {};
  return all.size() == 1 ? all.front() : Value(all);
}

Value convert(const Key& key, const Value& value, const io::SpecEntry& entry) {
  if (value.is_text() && std::ranges::count(key.words, value.text()) > 0) return value;
  switch (key.type) {
    case flag:
      return value.is_flag() ? value : Value();
    case integer:
    case real:
      return as_number(key, value);
    case text:
      return key.words.empty() ? as_text(value, entry) : Value();
    case paths:
      return as_paths(value, entry);
    case integers:
    case reals:
      return as_numbers(key, value);
    case list:
      return value.is_list() ? value : Value();
  }
  return {};
}

Value checked_value(const Key& key, const Value& value, const io::SpecEntry& entry) {
  Value result = convert(key, value, entry);
  if (!result.empty()) {
    const std::string fault = key.check ? key.check(result) : "";
    if (fault.empty()) return result;
    throw InputError(fmt::format("{}{}: {}", place_prefix(entry), key.name, fault));
  }
  std::string hint = value.is_text() ? io::did_you_mean(value.text(), key.words) : "";
  if (value.is_list() && may_vary(key) && !entry.sampler) {
    hint = fmt::format("; to try each, write {{ grid = {} }}", io::format_value(value));
  }
  throw InputError(fmt::format("{}{} {} {}, but must be {}{}", place_prefix(entry), key.name,
                               entry.sampler ? "can be drawn as" : "is",
                               value.empty() ? "empty" : io::format_value(value),
                               describe_range(key), hint));
}

}  // namespace

std::string place_prefix(const io::SpecEntry& entry) {
  return entry.place.empty() ? "" : entry.place + ": ";
}

std::string describe_range(const Key& key) {
  std::vector<std::string> options;
  if (key.type == flag) options = {"true", "false"};
  if (key.type == integer) options = {"an integer" + describe_bounds(key)};
  if (key.type == real) options = {"a number" + describe_bounds(key)};
  if (key.type == paths) options = {"a path", "a list of paths"};
  if (key.type == integers) options = {"an integer" + describe_bounds(key), "a list of them"};
  if (key.type == reals) options = {"a number" + describe_bounds(key), "a list of them"};
  if (key.type == list) options = {"a list"};
  for (const std::string& word : key.words) options.push_back('"' + word + '"');
  if (options.empty()) return "text";
  const std::string last = options.back();
  options.pop_back();
  return options.empty() ? last : fmt::format("{} or {}", fmt::join(options, ", "), last);
}

io::SpecEntry checked(const Key& key, io::SpecEntry entry) {
  if (!entry.sampler) {
    entry.value = checked_value(key, entry.value, entry);
    return entry;
  }
  if (!may_vary(key)) {
    throw InputError(
        fmt::format("{}{} cannot be a sampler; only train.batch and the settings of the model and "
                    "the optimizer can",
                    place_prefix(entry), key.name));
  }
  Value::List values = entry.value.list();
  const bool has_bounds =
      entry.sampler != io::Sampler::grid && entry.sampler != io::Sampler::choice;
  if (has_bounds && key.type != integer && key.type != real) {
    throw InputError(fmt::format("{}{} must be {}, so its sampler can only be grid or choice",
                                 place_prefix(entry), key.name, describe_range(key)));
  }
  for (Value& value : values) {
    if (has_bounds) {
      checked_value(key, key.type == integer ? std::round(value.real()) : value.real(), entry);
    } else {
      value = checked_value(key, value, entry);
    }
  }
  entry.value = std::move(values);
  return entry;
}

}  // namespace covey::engine
