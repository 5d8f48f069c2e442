// Reads FASTA.
#pragma once

#include "io/line_reader.h"
#include "io/sequences.h"

namespace covey::io {

/// Whether the first line that is neither empty nor a comment opens a record. Consumes nothing.
bool is_fasta(LineReader& lines);

/// A record's name is its header up to the first space or tab. Names that are nothing but two
/// opposite labels, such as 1 and 0 or pos and neg, are the targets.
Sequences read_fasta(LineReader& lines, const SequenceOptions& options);

}  // namespace covey::io
