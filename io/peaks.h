// Reads peaks: places in a genome, with any summits, strands, names and targets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/peak_columns.h"
#include "io/sequences.h"
#include "io/sheet.h"

namespace covey::io {

/// Positions count from 0, and `end` is the first that is left out.
struct Peak {
  std::size_t chromosome = 0;  ///< Among its file's.
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t centre = 0;  ///< The summit, or else the middle.
  bool reverse = false;     ///< Whether it is on the minus strand.
  std::int64_t line = 0;
};

struct Peaks {
  std::string file{};
  std::vector<std::string> chromosomes{};
  std::vector<Peak> rows{};          ///< At least one.
  std::vector<std::string> names{};  ///< One for each row.
  std::vector<float> targets{};      ///< One for each row, or none.
  std::int64_t summits = 0;          ///< How many rows have one.
  std::string target_layout{};       ///< As for Sequences::layout.
};

Peaks read_peaks(Sheet& sheet, const PeakColumns& columns, const SequenceOptions& options);

}  // namespace covey::io
