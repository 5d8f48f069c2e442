// Builds the targets of a set from cells of text, and joins those of several sources.
#include "io/sets/targets.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "io/numbers.h"
#include "io/sets/services.h"
#include "io/text.h"

namespace covey::io {
namespace {

float class_number(const std::vector<std::string>& sorted, const std::string& name) {
  return static_cast<float>(std::ranges::lower_bound(sorted, name) - sorted.begin());
}

}  // namespace

Targets classes_from(const std::vector<std::string>& words) {
  const std::set<std::string> distinct(words.begin(), words.end());
  Targets targets{.classes = {distinct.begin(), distinct.end()}};
  targets.values.reserve(words.size());
  for (const std::string& word : words)
    targets.values.push_back(class_number(targets.classes, word));
  return targets;
}

void join_targets(Targets& targets, Targets more, const std::string& source) {
  if (targets.values.empty()) {
    targets = std::move(more);
    return;
  }
  if (targets.classes.empty() != more.classes.empty()) {
    throw InputError(fmt::format(
        "{}: its targets are {}, unlike those of the paths before it; give them all in one way",
        source, more.classes.empty() ? "numbers" : "named classes"));
  }
  if (targets.classes != more.classes) {
    std::vector<std::string> names = targets.classes;
    names.insert(names.end(), more.classes.begin(), more.classes.end());
    names = classes_from(names).classes;
    for (Targets* part : {&targets, &more}) {
      for (float& value : part->values) {
        value = class_number(names, part->classes[static_cast<std::size_t>(value)]);
      }
    }
    targets.classes = std::move(names);
  }
  targets.values.insert(targets.values.end(), more.values.begin(), more.values.end());
}

std::string describe_classes(const Targets& targets) {
  if (targets.classes.empty()) return "";
  return fmt::format(", in {} ({})", count_of(std::ssize(targets.classes), "class"),
                     printable(short_listing(targets.classes)));
}

std::set<std::string> warn_of_twin_classes(const std::vector<std::string>& classes,
                                           const std::string& origin, const Services& services) {
  constexpr std::size_t kMostWarnings = 5;
  std::set<std::string> twins;
  std::map<std::string, const std::string*> by_letters;
  for (const std::string& name : classes) {
    std::string letters = lower_case(name);
    std::erase_if(letters, [](char letter) {
      return std::string_view(" .,;_").find(letter) != std::string_view::npos;
    });
    // Single letters in both cases are the classes of handwriting, and 1.5 is not 15.
    if (letters.size() < 2 || std::ranges::none_of(letters, is_letter)) continue;
    const auto [twin, is_new] = by_letters.emplace(letters, &name);
    if (is_new) continue;
    twins.insert(name);
    if (twins.size() > kMostWarnings) continue;
    services.warn(fmt::format("{}: {} and {} are spelled almost alike, but count as two classes",
                              origin, excerpt(*twin->second), excerpt(name)));
  }
  return twins;
}

void warn_of_lone_classes(const Targets& targets, const SetRequest& request,
                          const std::string& origin, const Services& services) {
  constexpr std::size_t kWellFilled = 5;
  if (request.split == "train") warn_of_twin_classes(targets.classes, origin, services);
  std::vector<std::int64_t> rows(targets.classes.size());
  if (request.split != "train" || rows.empty() || targets.values.size() < kWellFilled * rows.size())
    return;
  for (const float value : targets.values) ++rows[static_cast<std::size_t>(value)];
  std::vector<std::string> lone;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] == 1) lone.push_back(excerpt(targets.classes[i]));
  }
  if (lone.empty()) return;
  services.warn(fmt::format("{}: a class with only one row may be a misspelling of another: {}",
                            origin, short_listing(std::move(lone))));
}

void TargetCells::add(Sheet& sheet, std::size_t column) {
  const std::string_view cell = sheet.cell(column);
  if (is_missing(cell) && lower_case(cell) != "none") {
    throw InputError(fmt::format(
        "{} {}, but every row needs a target; fill it in or remove the row{}", sheet.place(column),
        cell.empty() ? "is empty" : "holds " + excerpt(cell), sheet.header_advice()));
  }
  cells_.emplace_back(cell);
  const std::optional<double> number = sheet.number(column);
  if (number && std::abs(*number) <= std::numeric_limits<float>::max()) {
    numbers_.push_back(static_cast<float>(*number));
  } else if (first_word_.empty()) {
    first_word_ = fmt::format("{} holds {}", sheet.place(column), excerpt(cell));
    advice_ = sheet.header_advice();
  }
}

Targets TargetCells::finish() const {
  if (first_word_.empty()) return {.values = numbers_};
  const std::size_t words = cells_.size() - numbers_.size();
  // Digits and letters may be the classes of one set.
  const bool are_classes =
      words > numbers_.size() ||
      (words > std::max<std::size_t>(1, cells_.size() / 10) &&
       std::ranges::all_of(numbers_, [](float value) { return value == std::floor(value); }));
  if (!are_classes) {
    throw InputError(fmt::format("{}, but its other cells are numbers; correct or remove the row{}",
                                 first_word_, advice_));
  }
  Targets targets = classes_from(cells_);
  // Amounts such as "$1,200" and "12 kg" would each become a class.
  const bool are_amounts = std::ranges::all_of(
      targets.classes, [](const std::string& name) { return std::ranges::any_of(name, is_digit); });
  if (are_amounts && cells_.size() >= 20 && targets.classes.size() * 4 > cells_.size() * 3) {
    throw InputError(first_word_ +
                     ", which is no plain number, and its cells hardly recur as classes would; "
                     "write them without units or grouping, or set data.target_column");
  }
  return targets;
}

}  // namespace covey::io
