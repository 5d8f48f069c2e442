// Reads the targets of sequences or peaks: numbers, or two classes in words.
#include "io/sequence_targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "io/column_content.h"
#include "io/numbers.h"
#include "io/sets/services.h"
#include "io/suggest.h"
#include "io/text.h"

namespace covey::io {
namespace {

/// Each side lists its spellings, without hyphens and spaces, between bars.
struct Opposites {
  std::string_view positive;
  std::string_view negative;
};

// Words of different pairs do not mix: "high", "low" and "negative" are three classes.
constexpr auto kOpposites = std::to_array<Opposites>({
    {"|pos|positive|positives|", "|neg|negative|negatives|"},
    {"|bound|binding|binder|", "|unbound|notbound|nonbound|nonbinding|nobinding|nonbinder|"},
    {"|yes|y|", "|no|n|"},
    {"|true|t|", "|false|f|"},
    {"|1|", "|0|"},
    {"|active|", "|inactive|"},
    {"|high|", "|low|"},
    {"|present|", "|absent|"},
    {"|peak|foreground|fg|", "|nonpeak|nopeak|background|bg|"},
});

std::optional<float> side_of(std::string_view word, const Opposites& pair) {
  constexpr std::size_t kLongerThanALabel = 16;
  if (word.empty() || word.size() > kLongerThanALabel || word.starts_with('-')) return std::nullopt;
  std::string key = lower_case(word);
  std::erase_if(key, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
  if (key.find('|') != std::string::npos) return std::nullopt;
  key = '|' + key + '|';
  if (pair.positive.find(key) != std::string_view::npos) return 1;
  if (pair.negative.find(key) != std::string_view::npos) return 0;
  return std::nullopt;
}

/// One letter, or "peak" for every peak's name, does not make a column one of labels.
bool is_telling_label(std::string_view cell) {
  return cell.size() > 1 && lower_case(cell) != "peak" &&
         std::ranges::any_of(
             kOpposites, [cell](const Opposites& pair) { return side_of(cell, pair).has_value(); });
}

}  // namespace

bool holds_label_words(std::span<const TableRow> rows, std::size_t column,
                       std::string_view positive_label) {
  const std::string positive = parse_number(positive_label) ? "" : lower_case(positive_label);
  std::size_t telling = 0;
  for (const TableRow& row : rows) {
    const std::string_view cell = cell_at(row, column);
    if (!cell.empty() && cell.size() == positive.size() && lower_case(cell) == positive)
      return true;
    telling += is_telling_label(cell) ? 1 : 0;
  }
  return telling > 0 && 2 * telling >= rows.size();
}

std::optional<std::vector<float>> labels_of_words(std::span<const std::string> words) {
  for (const Opposites& pair : kOpposites) {
    std::vector<float> labels;
    for (const std::string& word : words) {
      const std::optional<float> label = side_of(word, pair);
      if (!label) break;
      labels.push_back(*label);
    }
    if (labels.size() == words.size()) return labels;
  }
  return std::nullopt;
}

TargetReader::TargetReader(Sheet& sheet, std::size_t column, std::string positive_label)
    : sheet_(&sheet),
      column_(column),
      column_name_(sheet.header().describe(column)),
      positive_(std::move(positive_label)) {}

void TargetReader::add() {
  constexpr std::size_t kMostWords = 1000;
  const std::string_view cell = sheet_->cell(column_);
  const std::int64_t line = sheet_->line_number();
  const std::optional<double> number = sheet_->number(column_);
  is_word_.push_back(!number);
  if (number) {
    if (std::abs(*number) > std::numeric_limits<float>::max())
      fail({std::string(cell), line}, "which is too large for 32 bits; rescale the column");
    if (first_number_.line == 0) first_number_ = {std::string(cell), line};
    targets_.push_back(static_cast<float>(*number));
    return;
  }
  const std::string word = lower_case(cell);
  // Beside "enhancer", "none" is a class.
  if ((is_missing(cell) && (word != "none" || positive_.empty())) || cell.starts_with('#'))
    fail({std::string(cell), line}, "but every row needs one; fill it in, remove the row");
  const auto [place, is_new] = places_.try_emplace(word, words_.size());
  if (is_new) words_.push_back({std::string(cell), line});
  if (words_.size() > kMostWords)
    fail(words_.front(), "which is not a number; write plain numbers");
  targets_.push_back(static_cast<float>(place->second));
}

std::vector<float> TargetReader::finish() {
  const std::optional<double> positive_number = parse_number(positive_);
  const std::vector<float> labels = meanings();
  const bool is_named = places_.contains(lower_case(positive_));
  for (std::size_t row = 0; row < targets_.size(); ++row) {
    float& target = targets_[row];
    if (is_word_[row]) {
      target = labels[static_cast<std::size_t>(target)];
    } else if (positive_number || is_named) {
      target = positive_number && target == static_cast<float>(*positive_number) ? 1 : 0;
    }
  }

  std::vector<std::string> sides;
  for (const float label : {1.0F, 0.0F}) {
    std::vector<std::string> spellings;
    for (std::size_t i = 0; i < words_.size(); ++i) {
      if (labels[i] == label) spellings.push_back(excerpt(words_[i].spelling));
    }
    if (!spellings.empty())
      sides.push_back(fmt::format("{} as {}", short_listing(spellings), label));
  }
  if (positive_number && words_.empty()) sides = {excerpt(positive_) + " as 1", "the rest as 0"};
  if (!sides.empty()) legend_ = ", with " + listing(sides, "and");
  return std::move(targets_);
}

std::string TargetReader::layout() const { return "targets in " + column_name_ + legend_; }

/// The label of each word.
std::vector<float> TargetReader::meanings() const {
  std::vector<float> labels(words_.size());
  if (words_.empty()) return labels;
  if (const auto named = places_.find(lower_case(positive_)); named != places_.end()) {
    labels[named->second] = 1;
    return labels;
  }
  if (first_number_.line != 0) {
    if (2 * std::ranges::count(is_word_, true) > std::ssize(is_word_))
      fail(first_number_, "but most are words; write all labels in one way");
    fail(words_.front(), "which is not a number as the others are; correct it");
  }

  // A trained model remembers its positive label, which a later file may lack or spell otherwise.
  std::vector<std::string> spellings{positive_};
  for (const Word& word : words_) spellings.push_back(word.spelling);
  if (const auto sides = labels_of_words(spellings)) {
    for (std::size_t i = 0; i < labels.size(); ++i)
      labels[i] = (*sides)[i + 1] == (*sides)[0] ? 1 : 0;
    return labels;
  }
  spellings.erase(spellings.begin());
  if (const auto sides = labels_of_words(spellings)) return *sides;
  const std::string hint = positive_.empty() ? "" : did_you_mean(positive_, spellings);
  if (!positive_.empty() && words_.size() == 1 && hint.empty()) return labels;  // All negatives.

  for (std::string& spelling : spellings) spelling = excerpt(spelling);
  if (!positive_.empty()) {
    sheet_->lines().fail_file(fmt::format("data.positive_label is {}, but {} has only {}{}",
                                          excerpt(positive_), column_name_,
                                          short_listing(spellings), hint));
  }
  fail(words_.front(),
       fmt::format("which is not a number; if {} are labels, name the positive one with "
                   "data.positive_label; else write plain numbers",
                   words_.size() > 1 ? short_listing(spellings) : "these"));
}

void TargetReader::fail(const Word& cell, std::string_view fault) const {
  sheet_->lines().fail(
      cell.line,
      fmt::format(
          "the target in {} is {}, {}, or set data.target_column to another column or to \"none\"",
          column_name_, cell.spelling.empty() ? "empty" : excerpt(cell.spelling), fault));
}

}  // namespace covey::io
