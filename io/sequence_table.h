// Reads sequences, with any targets and names, from a delimited table.
#pragma once

#include "io/sequences.h"
#include "io/sheet.h"

namespace covey::io {

/// A file with one sequence on each line is a table of one column.
Sequences read_sequence_table(Sheet& sheet, const SequenceOptions& options);

}  // namespace covey::io
