// Everything that a run learns from, read, checked and cut into folds.
#pragma once

#include <covey/train.h>

#include <memory>
#include <optional>
#include <vector>

#include "engine/tasks/examples.h"
#include "engine/tasks/given_weights.h"

namespace covey::engine {

/// A stretch of a table of row numbers.
struct RowList {
  Index begin = 0;
  Index count = 0;
};

/// Lists of row numbers, end to end in the one table that a graph reads them from.
class RowLists {
 public:
  RowList add(std::span<const std::int32_t> rows);
  /// The rows 0 to count - 1.
  RowList add_all(Index count);
  std::span<const std::int32_t> rows(RowList list) const {
    return std::span(*rows_).subspan(list.begin, list.count);
  }
  /// Valid until the next list is added.
  Table table() const { return Table::of(rows_, *rows_); }

 private:
  std::shared_ptr<std::vector<std::int32_t>> rows_ = std::make_shared<std::vector<std::int32_t>>();
};

struct Fold {
  RowList train;
  RowList valid;
};

struct TrainingData {
  Objective objective;
  Settings learned;  ///< What predicting needs to know of the training data.

  std::optional<GivenWeights> start;  ///< Those of model.weights.

  Examples train;
  Inputs train_inputs;
  Table standardised_targets;
  /// The validation set if there is one, and otherwise the same as the training set.
  Examples valid;
  Inputs valid_inputs;
  std::optional<Examples> test;

  RowLists lists;
  std::vector<Fold> folds;
  RowList everything;  ///< What a refit trains on ...
  RowList sample;      ///< ... and what its training loss is measured on.

  Settings checksums;  ///< Of each split, by its name.
  double scan_seconds = 0;
  double decode_seconds = 0;

  /// The tables that a training step reads.
  std::vector<Table> tables() const;
};

/// Takes each split from `given`, or else from the spec's paths. Settles what the data decides.
TrainingData load_training_data(const Model& model, const Splits& given, ResolvedSpec& spec,
                                Runtime& runtime);

}  // namespace covey::engine
