// Resolving a spec against a model.
#include "engine/spec/resolved_spec.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "engine/spec/keys.h"
#include "io/suggest.h"

namespace covey::engine {
namespace {

/// Keys that matter only while another has one of some values.
struct Condition {
  std::vector<std::string> keys;
  std::string other;
  Value::List values;
};

std::vector<Condition> conditions() {
  return {{{"optimizer.momentum", "optimizer.nesterov"}, "optimizer.name", {"sgd"}},
          {{"optimizer.beta1", "optimizer.beta2", "optimizer.epsilon"},
           "optimizer.name",
           {"adam", "adamw"}},
          {{"optimizer.drop_every", "optimizer.drop_factor"}, "optimizer.schedule", {"step"}}};
}

}  // namespace

io::SpecEntries preset_of(const Model& model) {
  return io::parse_spec(model.preset, "the preset of " + model.name,
                        std::filesystem::current_path());
}

ResolvedSpec::ResolvedSpec(const Model& model, const std::vector<Key>& task_keys,
                           const io::SpecEntries& base, const io::SpecEntries& given)
    : given_(given) {
  if (model.name.empty() || !model.forward)
    throw InputError("a model needs a name and a forward function");
  for (const auto& list : {common_keys(), task_keys}) {
    for (const Key& key : list) keys_[key.name] = key;
  }
  for (const Key& key : model.keys) {
    if (!key.name.starts_with("model.") || !keys_.emplace(key.name, key).second) {
      throw InputError(fmt::format(R"(model {}: its key "{}" must be a new one under "model.")",
                                   model.name, key.name));
    }
  }
  for (const auto& [name, key] : keys_) {
    const io::SpecEntry fallback{.value = key.fallback, .place = "the keys of " + model.name};
    entries_[name] = {.value = key.fallback.empty() ? Value() : checked(key, fallback).value};
  }
  settle("model.name", model.name);
  apply(base);
  apply(given);

  if ((*this)["model.name"] != Value(model.name)) {
    refuse("model.name", fmt::format("model.name is {}, but the model in use is \"{}\"",
                                     to_string((*this)["model.name"]), model.name));
  }
  drop_irrelevant_keys();
  size_sweep();
}

void ResolvedSpec::apply(const io::SpecEntries& entries) {
  for (const auto& [name, given] : entries) {
    const auto key = keys_.find(name);
    if (key == keys_.end()) {
      std::vector<std::string> known;
      known.reserve(keys_.size());
      for (const auto& each : keys_) known.push_back(each.first);
      throw InputError(fmt::format("{}unknown key \"{}\"{}", place_prefix(given), name,
                                   io::did_you_mean(name, known)));
    }
    entries_[name] = checked(key->second, given);
  }
  choose_between(entries, "train.steps", "train.epochs");
  choose_between(entries, "train.validate_every", "train.validations");
}

void ResolvedSpec::choose_between(const io::SpecEntries& entries, const char* one,
                                  const char* other) {
  if (entries.contains(one) && entries.contains(other))
    refuse(other, fmt::format("{} and {} are both set; keep one", one, other));
  if (entries.contains(one)) settle(other, {});
  if (entries.contains(other)) settle(one, {});
}

void ResolvedSpec::drop_irrelevant_keys() {
  for (const Condition& condition : conditions()) {
    const io::SpecEntry& other = entry(condition.other);
    const Value::List possible = other.sampler ? other.value.list() : Value::List{other.value};
    if (std::ranges::find_first_of(possible, condition.values) != possible.end()) continue;
    for (const std::string& key : condition.keys) {
      if (is_given(key)) {
        warnings_.push_back(fmt::format("{}{} has no effect while {} is {}",
                                        place_prefix(entry(key)), key, condition.other,
                                        to_string(other.value)));
      } else {
        settle(key, keys_.at(key).fallback);
        irrelevant_.push_back(key);
      }
    }
  }
}

void ResolvedSpec::size_sweep() {
  double points = 1;
  for (const auto& [name, each] : entries_) {
    if (each.sampler == io::Sampler::grid) points *= static_cast<double>(each.value.list().size());
  }
  if (points <= (*this)["sweep.trials"].real()) return;
  if (is_given("sweep.trials")) {
    warnings_.push_back(
        fmt::format("the grid has {} points, and sweep.trials tries only the first {}", points,
                    (*this)["sweep.trials"].integer()));
  } else {
    entries_["sweep.trials"] =
        checked(keys_.at("sweep.trials"), {.value = points, .place = "the grid"});
  }
}

const io::SpecEntry& ResolvedSpec::entry(std::string_view key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) throw Error(fmt::format("there is no key \"{}\"", key));
  return found->second;
}

void ResolvedSpec::settle(std::string_view key, Value value) {
  entries_[std::string(key)] = {.value = std::move(value), .place = entry(key).place};
}

void ResolvedSpec::refuse(std::string_view key, std::string_view why) const {
  throw InputError(place_prefix(entry(key)) + std::string(why));
}

Settings ResolvedSpec::settings(const Settings& drawn) const {
  Settings result;
  for (const auto& [name, each] : entries_) {
    if (!each.sampler) {
      result.emplace_hint(result.end(), name, each.value);
    } else if (const auto found = drawn.find(name); found != drawn.end()) {
      result.emplace_hint(result.end(), name, found->second);
    } else {
      refuse(name, fmt::format("{} is a sampler, but one value is needed here", name));
    }
  }
  return result;
}

std::map<std::string, std::string, std::less<>> ResolvedSpec::terms() const {
  std::map<std::string, std::string, std::less<>> result;
  for (const auto& [name, each] : entries_) {
    const auto key = keys_.find(name);
    if (each.value.empty() || (key != keys_.end() && key->second.type == Key::Type::paths))
      continue;
    const std::string line = io::format_spec({{name, each}});
    const std::size_t start = line.find("= ") + 2;
    result[name] = line.substr(start, line.find_last_not_of('\n') + 1 - start);
  }
  return result;
}

std::string ResolvedSpec::text(bool commented) const {
  io::SpecEntries shown = entries_;
  for (const std::string& key : irrelevant_) shown[key].value = {};
  std::map<std::string, std::string> comments;
  if (commented) {
    for (const auto& [name, key] : keys_) {
      comments[name] =
          key.words.empty() ? key.help : fmt::format("{} ({})", key.help, describe_range(key));
    }
  } else {
    std::erase_if(shown, [](const auto& each) { return each.second.value.empty(); });
  }
  return io::format_spec(shown, comments);
}

}  // namespace covey::engine
