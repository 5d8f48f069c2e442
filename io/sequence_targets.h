// Reads the targets of sequences or peaks: numbers, or two classes in words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/sheet.h"

namespace covey::io {

/// Whether a column has the positive label, or mostly words that speak for themselves, as pos does.
bool holds_label_words(std::span<const TableRow> rows, std::size_t column,
                       std::string_view positive_label);

/// 1 or 0 for each word, if all are 1 and 0 or one pair of opposites, such as pos and neg.
std::optional<std::vector<float>> labels_of_words(std::span<const std::string> words);

class TargetReader {
 public:
  /// `positive_label` is data.positive_label, or empty.
  TargetReader(Sheet& sheet, std::size_t column, std::string positive_label);

  /// Takes the target of the sheet's current row.
  void add();

  /// What words mean shows only once all are seen. Throws InputError if it does not.
  std::vector<float> finish();

  /// After that, for the user: such as `targets in column 2, with "yes" as 1 and "no" as 0`.
  std::string layout() const;

 private:
  struct Word {
    std::string spelling{};
    std::int64_t line = 0;
  };

  std::vector<float> meanings() const;
  [[noreturn]] void fail(const Word& cell, std::string_view fault) const;

  Sheet* sheet_;
  std::size_t column_;
  std::string column_name_;
  std::string positive_;
  std::vector<float> targets_;  ///< Until the end, a word's place in `words_`.
  std::vector<bool> is_word_;
  std::vector<Word> words_;
  std::map<std::string, std::size_t, std::less<>> places_;  ///< By each word in lower case.
  Word first_number_;
  std::string legend_;
};

}  // namespace covey::io
