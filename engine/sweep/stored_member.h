// A member as a run's checkpoints hold it, which docs/format.md specifies.
#pragma once

#include "engine/train/member.h"
#include "io/checkpoint.h"

namespace covey::engine {

/// Its best weights and its state must be in memory.
io::StoredMember store(const Member& member);

/// Gives the member the state, step and curve that it had. Throws Error if they cannot be its own.
void restore_progress(Member& member, const io::StoredMember& stored);

/// Gives a member with its progress its best weights, and its state unless it has finished. Throws
/// Error if they do not fit its network.
void restore_tensors(Member& member, io::StoredMember stored, const TrainingData& data);

}  // namespace covey::engine
