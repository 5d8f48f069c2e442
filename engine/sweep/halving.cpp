// Placing the rungs, and pruning at them.
#include "engine/sweep/halving.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/sweep/ranking.h"

namespace covey::engine {
namespace {

/// The first validations from 1/factor of the length, 1/factor^2 and so on, for as many rungs as
/// the trials can be thinned at. Each stage then costs about the same.
std::vector<Index> place_rungs(const Trial& trial, Index factor, Index trials) {
  std::vector<Index> rungs;
  const Index interval = trial.steps_per_round;
  if (interval == 0 || interval >= trial.steps) return rungs;
  const Index latest = (trial.steps - 1) / interval * interval;
  for (Index part = factor; part <= std::max(trials, factor); part *= factor) {
    const Index step =
        std::min(kernels::round_up(kernels::ceil_div(trial.steps, part), interval), latest);
    if (rungs.empty() || step < rungs.front()) rungs.insert(rungs.begin(), step);
  }
  return rungs;
}

}  // namespace

std::vector<Index> trial_counts(const ResolvedSpec& spec) {
  const Index trials = spec["sweep.trials"].integer();
  const Value& before = spec["sweep.trials_before"];
  std::vector<Index> counts;
  for (const Value& count : before.is_list() ? before.list() : Value::List{before}) {
    if (!count.empty() && count.integer() < trials) counts.push_back(count.integer());
  }
  std::ranges::sort(counts);
  counts.push_back(trials);
  return counts;
}

Halving::Halving(Job& job)
    : job_(job),
      factor_(job.spec["sweep.halving"].integer()),
      trial_counts_(trial_counts(job.spec)),
      is_out_(job.trials.size()) {
  if (factor_ < 2 || job.trials.size() < 2) return;
  rungs_ = place_rungs(job.trials.front(), factor_, trial_counts_.front());
  if (!rungs_.empty()) return;
  job.runtime.warn(
      "sweep.halving prunes nothing, since there is no validation before the end; set "
      "train.validate_every");
}

Index Halving::end_of(Index stage, const Trial& trial) const {
  const Index interval = trial.steps_per_round;
  if (stage == std::ssize(rungs_) || interval == 0) return trial.steps;
  const double share =
      static_cast<double>(rungs_[stage]) / static_cast<double>(job_.trials.front().steps);
  const Index rounds =
      std::llround(share * static_cast<double>(trial.steps) / static_cast<double>(interval));
  return std::min(std::max<Index>(rounds, 1) * interval, trial.steps);
}

std::vector<Group> Halving::groups(Index stage) {
  std::vector<Group> groups = search_groups(job_);
  for (Group& group : groups) group.stretch.until = end_of(stage, *group.members.front()->trial);
  return groups;
}

double Halving::samples_after(Index stage) {
  double samples = 0;
  for (const Member& member : job_.members) {
    double chance = member.has_finished() ? 0 : 1;
    for (Index later = stage + 1; later < stages(); ++later) {
      chance /= static_cast<double>(factor_);
      const Index steps = end_of(later, *member.trial) - end_of(later - 1, *member.trial);
      samples += chance * static_cast<double>(steps) * static_cast<double>(member.trial->batch);
    }
  }
  return samples;
}

std::vector<Member*> Halving::prune(Index stage) {
  if (stage == std::ssize(rungs_)) return {};
  const std::vector<RankedTrial> ranking =
      rank_trials_at(job_.members, job_.spec["sweep.metric"].text(), [&](const Trial& trial) {
        return is_out_[trial.number] ? std::nullopt : std::optional(end_of(stage, trial));
      });
  Index first = 0;
  for (const Index end : trial_counts_) {
    std::vector<Index> rivals;
    for (const RankedTrial& ranked : ranking) {
      if (ranked.trial->number < end) rivals.push_back(ranked.trial->number);
    }
    const Index kept = kernels::ceil_div(std::ssize(rivals), factor_);
    for (const Index number : std::span(rivals).subspan(kept)) {
      if (number >= first) is_out_[number] = true;
    }
    first = end;
  }

  std::vector<Member*> pruned;
  for (Member& member : job_.members) {
    if (!is_out_[member.id.trial] || member.has_finished()) continue;
    member.retire(State::pruned);
    pruned.push_back(&member);
  }
  if (!pruned.empty()) {
    job_.runtime.note(fmt::format("halving keeps {} of {} trials after step {}",
                                  std::count(is_out_.begin(), is_out_.end(), false), ranking.size(),
                                  rungs_[stage]));
  }
  return pruned;
}

}  // namespace covey::engine
