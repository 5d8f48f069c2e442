// What covey-bench times, and the limit that each kernel is held against.
#pragma once

#include <string>
#include <vector>

#include "kernels/cases/case.h"

namespace covey::bench {

using kernels::Index;

/// The rate of the device that bounds a kernel. Each is measured in the same process.
enum class Roof : std::uint8_t {
  arithmetic,  ///< Operations a second, of fused multiply-adds on registers; each counts as two.
  tensor,      ///< The same for a GPU's tf32 tensor cores, through mma.sync.
  lookup,      ///< Bytes a second, added up from the first-level cache or from shared memory.
  stream,      ///< Bytes a second, read and written, over as much memory as the kernel touches.
};

struct Workload {
  std::string label;  ///< The sizes, short enough for a benchmark's name.
  kernels::cases::Case test;
  Roof roof = Roof::stream;
  Index work = 0;              ///< For one member, in the roof's unit.
  Index footprint = 0;         ///< The bytes that one member touches. Only Roof::stream needs it.
  bool has_precision = false;  ///< Whether a GPU may compute it in tf32.
  bool has_library = false;    ///< Whether cuDNN or cuBLAS has the op.
};

/// Every kernel at the sizes of a model that uses it, and most at another size too.
std::vector<Workload> workloads();

}  // namespace covey::bench
