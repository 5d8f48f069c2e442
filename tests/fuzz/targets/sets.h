// What every set that a reader gives must be like.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "io/sequences.h"
#include "io/sets/sets.h"
#include "target.h"

namespace covey::fuzz {

inline bool are_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

/// From the last two options. "@" leaves it all to the reader.
inline io::TableFormat table_format(const Input& input) {
  if (input.option(6)) return {};
  return {
      .has_header = input.option(7),
      .decimal = input.content.size() % 2 == 0 ? io::DecimalMark::point : io::DecimalMark::comma};
}

inline void check_targets(const io::Targets& targets, std::size_t rows, bool wanted) {
  expect(targets.values.size() == (wanted ? rows : 0), "each row has a target, if that is asked");
  expect(are_finite(targets.values), "targets are finite");
  for (const float value : targets.values) {
    expect(targets.classes.empty() || (value >= 0 && value < std::ssize(targets.classes)),
           "a target is the number of a class");
  }
}

inline void check_sequences(const io::Sequences& found) {
  expect(found.rows() > 0, "a file has a sequence");
  expect(found.starts.front() == 0 && found.starts.back() == std::ssize(found.bases) &&
             std::ranges::adjacent_find(found.starts, std::greater_equal()) == found.starts.end(),
         "rows tile the bases, and none is empty");
  expect(std::ranges::max(found.bases) <= io::kUnknownBase, "each base has a code");
  expect(found.names.empty() || std::ssize(found.names) == found.rows(), "each row has a name");
  expect(found.targets.empty() || std::ssize(found.targets) == found.rows(),
         "each row has a target");
  expect(are_finite(found.targets), "targets are finite");
}

inline void check_images(const io::ImageSet& set, const io::ImageRequest& request) {
  expect(!set.entries.empty(), "a set has an image");
  check_targets(set.targets, set.entries.size(), request.set.targets);
  for (std::size_t row = 0; row < set.entries.size(); ++row) {
    const auto& [start, format] = set.entries[row];
    expect(start >= 0 && format.bytes() > 0 && start + format.bytes() <= set.byte_count,
           "an image lies within the set's bytes");
    const std::span samples(set.bytes.get() + start, format.bytes());
    expect(io::fingerprint(format, samples) == set.fingerprints.at(row), "a fingerprint holds");
  }
}

inline void check_numbers(const io::NumberTable& table, const io::NumberRequest& request) {
  const Shape& shape = table.inputs.shape;
  expect(shape.size() == 2 && shape[0] > 0 && shape[1] > 0, "a table has rows and features");
  expect(element_count(shape) == std::ssize(table.inputs.values), "a table fills its shape");
  expect(are_finite(table.inputs.values), "features are finite");
  expect(table.columns.empty() || std::ssize(table.columns) == shape[1], "each column has a name");
  expect(table.names.empty() || std::ssize(table.names) == shape[0], "each row has a name");
  check_targets(table.targets, shape[0], request.set.targets);
}

}  // namespace covey::fuzz
