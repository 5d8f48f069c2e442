// Builds the targets of a set from cells of text, and joins those of several sources.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/sets/sets.h"

namespace covey::io {

/// One class for each distinct word, in the order of their bytes.
Targets classes_from(const std::vector<std::string>& words);

/// Appends. Classes are matched by name. `source` is where `more` came from, for the error if only
/// one side has classes.
void join_targets(Targets& targets, Targets more, const std::string& source);

/// Such as ", in 3 classes (a, b and c)", for a note; or "" if there are none.
std::string describe_classes(const Targets& targets);

/// In training data whose classes are otherwise well filled, such a class is likely a slip.
void warn_of_lone_classes(const Targets& targets, const SetRequest& request,
                          const std::string& origin, const Services& services);

/// Collects a column's cells, which turn out to be numbers or the names of classes.
class TargetCells {
 public:
  /// `place` is called for an error's "FILE:LINE: column "x"", and only for a few of the cells.
  void add(std::string_view cell, const std::function<std::string()>& place);

  /// A rare word among numbers is refused as a slip, and not taken for a class.
  Targets finish() const;

 private:
  std::vector<std::string> cells_;
  std::vector<float> numbers_;  ///< Of the cells that are numbers.
  std::string first_word_;      ///< Where it is and what it says.
};

}  // namespace covey::io
