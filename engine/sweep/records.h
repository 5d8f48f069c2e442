// What a run says of itself: its summary, its tables and its models.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/sweep/job.h"
#include "engine/sweep/resume.h"
#include "io/checkpoint.h"
#include "io/run_folder.h"

namespace covey::engine {

/// How a run stands.
struct Outcome {
  std::string state = "running";
  std::string error{};  ///< Why it has failed.
  std::optional<Evaluation> best_test{};
  std::optional<Evaluation> ensemble_test{};
};

RunSummary summary_of(const Job& job, const Past& past, const Outcome& outcome);

void write_run_file(const io::RunFolder& folder, const Job& job, const Past& past,
                    const Outcome& outcome);
/// Writes the CSV files, and then run.json, which says that all is there.
void write_tables(const io::RunFolder& folder, const Job& job, const Past& past,
                  const Outcome& outcome);

io::Checkpoint empty_checkpoint(const Job& job, const std::string& run_id, io::CheckpointKind kind);

/// A checkpoint of these members' best weights. `shares` are an ensemble's, and otherwise empty.
io::Checkpoint checkpoint_of(const Job& job, const std::string& run_id, io::CheckpointKind kind,
                             std::span<const Member* const> members,
                             std::span<const double> shares = {});

}  // namespace covey::engine
