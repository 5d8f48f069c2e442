// What differs from task to task: how data is read, and how its rows enter a graph.
#pragma once

#include <covey/dataset.h>
#include <covey/model.h>

#include <filesystem>
#include <functional>
#include <vector>

#include "engine/plan/runtime.h"
#include "engine/spec/resolved_spec.h"
#include "engine/tasks/dataset.h"

namespace covey::engine {

/// The numbers of a plan's tables.
inline constexpr Index kListTable = 0;
inline constexpr Index kTargetTable = 1;
inline constexpr Index kFirstInputTable = 2;

/// Rows as a graph reads them.
struct Inputs {
  Index rows = 0;
  Index row_elements = 0;  ///< The size of one row of the model's input.
  /// What a batch for scoring should hold. Networks of images have many weights for each element.
  Index batch_elements = 1 << 15;
  std::vector<Table> tables{};  ///< Numbered from kFirstInputTable.
  /// Records the model's input for a batch of row numbers.
  std::function<Tensor(Tensor rows)> record{};
  /// Records what the output should be, if that is not one number for each row.
  std::function<Tensor(Tensor rows)> record_target{};
  /// Records the loss, if the objective cannot from a target alone. `steps` is the trial's length.
  std::function<Tensor(Tensor rows, Tensor output, const Settings& trial, Index steps)>
      record_loss{};
  /// How often an epoch draws each row: more than once if a draw shows only a part of it.
  double draws_per_row = 1;
  /// If the rows are longer than those of training: the error for a model that cannot take that.
  std::string too_long{};
  /// If the data set's rows were cut into pieces: the row that each is of. Its output is their
  /// largest.
  std::vector<Index> owners{};
};

struct ReadRequest {
  std::vector<std::filesystem::path> paths{};
  std::string split{};  ///< "train", "valid" or "test": which part of a folder to take.
  bool targets = true;
  const Settings* learned = nullptr;  ///< Absent for the training data itself.
  bool for_a_run = false;             ///< Whether it is likely to be read again.
};

/// `learned` below is what a task found out from its training data, which a checkpoint stores.
class TaskDefinition {
 public:
  virtual ~TaskDefinition() = default;

  virtual std::vector<Key> keys() const = 0;

  virtual Dataset read(const ReadRequest& request, const ResolvedSpec& spec,
                       Runtime& runtime) const = 0;

  /// A program's own data, as `read` would have given it.
  virtual Dataset adopt(const Dataset& data) const { return data; }

  /// Also settles the keys that the data decides.
  virtual Settings learn(const Dataset& train, ResolvedSpec& spec,
                         const Runtime& runtime) const = 0;

  /// What stands in for that when weights come without data. `inputs_of_first_layer` is a hint.
  virtual Settings assume(ResolvedSpec& spec, Index inputs_of_first_layer) const = 0;

  /// The rows as they are. Throws InputError if they are not of the kind that was trained on.
  virtual Inputs inputs(const Dataset& data, const Settings& learned,
                        const ResolvedSpec& spec) const = 0;

  /// If a trained network with these settings should not take the rows as they are, passes them to
  /// `take` in lots of pieces, and returns true.
  virtual bool cut(const Dataset& /*data*/, const Settings& /*learned*/,
                   const Settings& /*settings*/,
                   const std::function<void(const Inputs&)>& /*take*/) const {
    return false;
  }

  /// One row that fits, to record a graph on when there is no data.
  virtual Dataset example(const Settings& learned, const ResolvedSpec& spec) const = 0;

  /// A checksum of each row, which is equal for rows that a model cannot tell apart.
  virtual std::vector<std::uint64_t> fingerprints(const Dataset& data,
                                                  const ResolvedSpec& spec) const = 0;
};

const TaskDefinition& definition_of(Task task);
const TaskDefinition& array_task();
const TaskDefinition& sequence_task();
const TaskDefinition& image_task();
const TaskDefinition& denoising_task();
const TaskDefinition& any_task();
const TaskDefinition& detection_task();

/// The paths that a key holds, if any.
std::vector<std::filesystem::path> paths_of(const Value& value);

}  // namespace covey::engine
