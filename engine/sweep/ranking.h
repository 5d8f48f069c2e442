// Ranks trials by their members' validation, and picks the members of an ensemble.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/train/member.h"

namespace covey::engine {

struct RankedTrial {
  const Trial* trial = nullptr;
  TrialResult result;
};

/// Best first. A trial's figure is the best, over the steps that were validated, of the mean over
/// its folds and seeds. One with a member that diverged comes after all that have none, with the
/// mean of its other members. `members` are in the order of their trials.
std::vector<RankedTrial> rank_trials(const std::deque<Member>& members, const std::string& metric);

/// The same for the trials that `step_of` gives a step, each as it stood then.
using StepOf = std::function<std::optional<Index>(const Trial&)>;
std::vector<RankedTrial> rank_trials_at(const std::deque<Member>& members,
                                        const std::string& metric, const StepOf& step_of);

/// Each candidate's share of an ensemble. Starting from the best, it adds whichever lowers the loss
/// most, with repeats, for as long as one does. A plain mean would let one bad refit spoil the
/// rest.
std::vector<double> choose_ensemble(std::span<const std::vector<float>> outputs,
                                    std::span<const float> targets, const Objective& objective);

}  // namespace covey::engine
