// Rows with the targets that they are judged by: checked, and given negatives if they have none.
#pragma once

#include <vector>

#include "engine/tasks/objective.h"
#include "engine/tasks/task.h"

namespace covey::engine {

struct Examples {
  Dataset data{};
  std::vector<float> targets{};  ///< For every row of `data`, in their own units or class numbers.
  Index drawn = 0;               ///< The rows that were given. Any others are their shuffles.
  Index partners = 0;            ///< Shuffles of each.

  /// Whether it has positives alone, so that shuffles must be made.
  bool lacks_negatives(const Objective& objective) const;

  /// The rows, each followed by one of its shuffles if there are any. They are repeated, with other
  /// shuffles, until there are at least `pairs` pairs or no more shuffles.
  std::vector<std::int32_t> cycled(std::span<const std::int32_t> rows, Index pairs) const;

  std::vector<float> targets_of(std::span<const std::int32_t> rows) const;
};

/// Decides what the output is trained toward, and settles data.objective.
Objective choose_objective(const Model& model, const Dataset& train, ResolvedSpec& spec,
                           const Runtime& runtime);

/// Checks the targets. Sequences without any are positives. `negatives` may be empty.
Examples examples_of(const Dataset& data, const Dataset& negatives, const Objective& objective,
                     const Runtime& runtime);

/// Adds `copies` shuffles of each row, or as many as take a bounded amount of memory.
void add_shuffles(Examples& examples, Index copies, std::uint64_t key, ThreadPool& pool);

/// Examples to test on. Positives alone get one shuffle each, the same for the same seed.
Examples test_examples(const Dataset& data, const Dataset& negatives, const Objective& objective,
                       const ResolvedSpec& spec, Runtime& runtime);

/// The rows of data.negatives, if the task has that key and it is set.
Dataset read_negatives(const TaskDefinition& task, const ResolvedSpec& spec,
                       const std::string& split, Runtime& runtime);

}  // namespace covey::engine
