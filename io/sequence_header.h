// Finds the header of a table of sequences, if it has one.
#pragma once

#include "io/sequences.h"
#include "io/table.h"
#include "io/table_header.h"

namespace covey::io {

/// A row is taken for the header only on evidence, since a faulty first row must be reported and
/// not skipped. The table has at least one row.
TableHeader find_sequence_header(const TableReader& table, const SequenceOptions& options);

}  // namespace covey::io
