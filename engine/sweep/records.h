// What a run writes in its folder.
#pragma once

#include <span>
#include <string>

#include "engine/sweep/job.h"
#include "io/checkpoint.h"
#include "io/run_folder.h"

namespace covey::engine {

/// Many small members share a file. A large one has its own, so that once finished it is not
/// written again and need not stay in memory.
bool is_large(const Member& member);

/// A checkpoint of these members' best weights. `shares` are an ensemble's, and otherwise empty.
io::Checkpoint checkpoint_of(const Job& job, const std::string& run_id, io::CheckpointKind kind,
                             std::span<const Member* const> members,
                             std::span<const double> shares = {});

/// Writes run.json and the CSV files. `state` is run.json's.
void write_tables(const io::RunFolder& folder, const Job& job, const RunSummary& summary,
                  std::string_view state);

/// Writes the best weights of every member that has some in memory.
void write_member_weights(const io::RunFolder& folder, const Job& job, const std::string& run_id);

/// Moves a finished member's best weights, if they are large, from memory to the member's own file;
/// and back.
void put_away(const io::RunFolder& folder, const Job& job, const std::string& run_id,
              Member& member);
void fetch_back(const io::RunFolder& folder, Member& member);

}  // namespace covey::engine
