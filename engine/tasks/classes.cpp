// Finding classes, and matching them by name.
#include "engine/tasks/classes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/ops/ops.h"
#include "io/suggest.h"

namespace covey::engine {
namespace {

/// A table's whole numbers are often counts, and an image's seldom.
constexpr Index kMostClassesUnasked = 20;
constexpr std::size_t kGuessesShown = 3;

std::vector<float> distinct_targets(const Dataset& data) {
  std::vector<float> values = data.data().targets;
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

bool is_whole(float value) { return value == std::round(value) && std::abs(value) <= 0x1p24F; }

std::string label_text(float value) { return fmt::format("{}", value + 0.0F); }

bool counts_from_zero(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] != std::to_string(i)) return false;
  }
  return true;
}

bool is_numeral(const std::string& name) {
  return name.find_first_not_of("-0123456789") == std::string::npos;
}

}  // namespace

bool has_whole_targets(const Dataset& data) {
  return data.data().classes.empty() && std::ranges::all_of(data.data().targets, is_whole);
}

bool looks_like_classes(const Dataset& data) {
  if (std::holds_alternative<SequenceRows>(data.data().inputs)) return false;
  const std::vector<float> values = distinct_targets(data);
  if (values.empty() || !std::ranges::all_of(values, is_whole) || values.front() < 0) return false;
  const Index count = std::ssize(values);
  if (std::holds_alternative<ImageRows>(data.data().inputs))
    return values.back() < kMostClassesUnasked || 2 * count <= data.rows();
  return values.front() <= 1 && values.back() <= kMostClassesUnasked && 2 * count <= data.rows();
}

std::vector<std::string> classes_of(const Dataset& data) {
  const std::string& source = data.data().source;
  const std::vector<float> values = distinct_targets(data);
  require(!values.empty(), "{}: there are no labels", source);
  std::vector<std::string> names = data.data().classes;
  if (names.empty()) {
    for (const float value : values) {
      require(is_whole(value),
              "{}: a row has the target {}, but a classifier takes words or whole numbers", source,
              value);
      names.push_back(label_text(value));
    }
  }
  require(names.size() > 1, "{}: there is only one class, \"{}\"", source, names.front());
  return names;
}

std::vector<float> class_numbers(const Dataset& data, const std::vector<std::string>& classes,
                                 const Runtime& runtime) {
  const std::vector<std::string>& own = data.data().classes;
  std::map<std::string_view, float> places;
  for (std::size_t i = 0; i < classes.size(); ++i) places[classes[i]] = static_cast<float>(i);
  const bool by_order = own.empty() ? std::ranges::none_of(classes, is_numeral)
                                    : own.size() == classes.size() && counts_from_zero(classes) &&
                                          std::ranges::none_of(own, is_numeral);

  std::map<float, float> numbers;
  std::vector<std::string> guesses;
  for (const float value : distinct_targets(data)) {
    const std::string name =
        own.empty() ? label_text(value) : own.at(static_cast<std::size_t>(value));
    const auto place = places.find(name);
    if (place != places.end()) {
      numbers[value] = place->second;
    } else if (by_order && is_whole(value) && value >= 0 &&
               value < static_cast<float>(classes.size())) {
      numbers[value] = value;
      guesses.push_back(fmt::format("{} as {}", name, classes[static_cast<std::size_t>(value)]));
    } else {
      const Index row = std::ranges::find(data.data().targets, value) - data.data().targets.begin();
      throw InputError(
          fmt::format("{}: row {} has the class \"{}\", which is not among the {} that the model "
                      "is trained on{}",
                      data.data().source, data.name(row), name, classes.size(),
                      io::did_you_mean(name, classes)));
    }
  }
  if (!guesses.empty()) {
    if (guesses.size() > kGuessesShown) guesses.resize(kGuessesShown);
    runtime.warn(fmt::format(
        "{}: the labels are not the model's classes, so they are matched in order, such as {}",
        data.data().source, fmt::join(guesses, ", ")));
  }
  std::vector<float> labels = data.data().targets;
  for (float& label : labels) label = numbers.at(label);
  return labels;
}

}  // namespace covey::engine
