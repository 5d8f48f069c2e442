// The classes of a data set, and how another set's labels map to them.
#pragma once

#include <string>
#include <vector>

#include "engine/plan/runtime.h"
#include "engine/tasks/dataset.h"

namespace covey::engine {

/// Whether the targets are numbers, and all whole, so that they might be classes as well as values.
bool has_whole_targets(const Dataset& data);

/// Whether targets that are numbers are few and whole enough to be taken for classes unasked.
bool looks_like_classes(const Dataset& data);

/// The names that the data gives, or else its distinct labels in order. Throws InputError unless
/// there are two or more.
std::vector<std::string> classes_of(const Dataset& data);

/// Each row's place among `classes`, by name. If only one side has names, and the other has the
/// numbers from 0, the order decides, with a warning. Throws InputError for any other label.
std::vector<float> class_numbers(const Dataset& data, const std::vector<std::string>& classes,
                                 const Runtime& runtime);

}  // namespace covey::engine
