// Judging finished members: which refits make the model and the ensemble, and how all do on the
// test.
#pragma once

#include <span>
#include <vector>

#include "engine/sweep/job.h"

namespace covey::engine {

struct Choice {
  const Member* best = nullptr;
  std::vector<const Member*> ensemble{};
  std::vector<double> shares{};
};

// The members' best weights must be in memory. The time counts as validation.

/// Goes by their loss on the training data, which it records.
Choice choose_among(Job& job, std::span<Member* const> refits);

void warn_if_constant(Job& job, const Member& member);

/// Records each one's metrics on the job's test data.
void test_members(Job& job, std::span<Member* const> members);

}  // namespace covey::engine
