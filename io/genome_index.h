// Takes stretches from a genome FASTA by way of the .fai index that `samtools faidx` wrote for it.
#pragma once

#include <functional>

#include "io/genome.h"

namespace covey::io {

enum class IndexUse {
  none,   ///< There is no index, or the genome cannot be read in parts.
  unfit,  ///< It is damaged, or is that of another file.
  used,
};

/// The query is answered only if the index is used. `pulse` is as for scan_genome().
IndexUse read_by_index(GenomeQuery& query, const std::function<void()>& pulse);

}  // namespace covey::io
