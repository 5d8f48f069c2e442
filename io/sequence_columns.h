// Decides which columns of a table hold the sequences, the targets and the names.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "io/sequences.h"
#include "io/sheet.h"

namespace covey::io {

/// Columns count from 0.
struct SequenceColumns {
  std::size_t sequence = 0;
  std::optional<std::size_t> target{};
  std::optional<std::size_t> name{};
  /// Columns that might have been the target, had they not been the same all through the sample.
  std::vector<std::size_t> constant{};
};

/// Goes by the options, then by the header's names, then by the cells of the sample.
/// Throws InputError where that leaves a choice open.
SequenceColumns choose_columns(const Sheet& sheet, const SequenceOptions& options);

}  // namespace covey::io
