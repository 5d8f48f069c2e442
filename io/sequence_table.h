// Reads sequences, with any targets and names, from a delimited table.
#pragma once

#include "io/sequences.h"
#include "io/table.h"

namespace covey::io {

/// A file with one sequence on each line is a table of one column. The table has a row.
Sequences read_sequence_table(TableReader& table, const SequenceOptions& options);

}  // namespace covey::io
