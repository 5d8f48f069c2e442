// Builds the targets of a set from cells of text, and joins those of several sources.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/sets/sets.h"
#include "io/sheet.h"

namespace covey::io {

/// One class for each distinct word, in the order of their bytes.
Targets classes_from(const std::vector<std::string>& words);

/// Appends. Classes are matched by name. `source` is where `more` came from, for the error if only
/// one side has classes.
void join_targets(Targets& targets, Targets more, const std::string& source);

/// Such as ", in 3 classes (a, b and c)", for a note; or "" if there are none.
std::string describe_classes(const Targets& targets);

/// Warns of and returns the classes that differ from an earlier one only in letter case or
/// punctuation.
std::set<std::string> warn_of_twin_classes(const std::vector<std::string>& classes,
                                           const std::string& origin, const Services& services);

/// Of twins in training data, and of a class with one row where the others are well filled.
void warn_of_lone_classes(const Targets& targets, const SetRequest& request,
                          const std::string& origin, const Services& services);

/// Collects a column's cells, which turn out to be numbers or the names of classes.
class TargetCells {
 public:
  /// Of the sheet's current row.
  void add(Sheet& sheet, std::size_t column);

  /// A rare word among numbers is refused as a slip, and not taken for a class.
  Targets finish() const;

 private:
  std::vector<std::string> cells_;
  std::vector<float> numbers_;  ///< Of the cells that are numbers.
  std::string first_word_;      ///< Where it is and what it says.
  std::string_view advice_;     ///< For an error about it.
};

}  // namespace covey::io
