// Pairs arrays of inputs with their labels: IDX, NumPy and CIFAR's batches.
#pragma once

#include <span>
#include <vector>

#include "io/sets/arrays.h"
#include "io/sets/sets.h"
#include "io/sets/sources.h"

namespace covey::io {

struct LabelledArray {
  StoredArray inputs{};  ///< Numbers, with a row on the first axis.
  Targets targets{};     ///< None if they are not wanted, or none were found.
};

/// Labels are those that follow in `sources`, in the same order, or else those beside each file.
/// Every source must be an array or a batch.
std::vector<LabelledArray> read_labelled_arrays(std::span<const Source> sources,
                                                const SetRequest& request);

/// Throws the InputError that says how to give an array its labels.
[[noreturn]] void refuse_unlabelled(const StoredArray& inputs);

}  // namespace covey::io
