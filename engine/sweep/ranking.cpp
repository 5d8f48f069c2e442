// Ranking and ensembling.
#include "engine/sweep/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace covey::engine {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();
constexpr int kMostPicks = 100;

State state_at(const Member& member, Index step) {
  return member.result.step > step ? State::running : member.result.state;
}

State state_of(std::span<const Member* const> members, Index step) {
  const auto count = [&](State state) {
    return std::ranges::count(members, state,
                              [&](const Member* member) { return state_at(*member, step); });
  };
  if (count(State::diverged) > 0) return State::diverged;
  if (count(State::failed) > 0) return State::failed;
  if (count(State::pruned) > 0) return State::pruned;
  if (count(State::complete) == std::ssize(members)) return State::complete;
  return count(State::pending) == std::ssize(members) ? State::pending : State::running;
}

TrialResult summarise(std::vector<const Member*> members, const std::string& metric, Index step) {
  const Trial& trial = *members.front()->trial;
  TrialResult result{.id = trial.id(),
                     .state = state_of(members, step),
                     .mean = kUndefined,
                     .deviation = kUndefined,
                     .settings = trial.drawn};
  std::erase_if(members, [&](const Member* member) {
    return member->curve.empty() || state_at(*member, step) == State::diverged;
  });
  if (members.empty()) return result;
  result.members = std::ssize(members);

  const auto count = static_cast<double>(members.size());
  for (std::size_t point = 0;; ++point) {
    const auto has_point = [&](const Member* member) {
      return point < member->curve.size() && member->curve[point].step <= step &&
             !member->curve[point].valid.empty();
    };
    if (!std::ranges::all_of(members, has_point)) return result;
    double sum = 0;
    for (const Member* member : members) sum += member->curve[point].valid.at(metric);
    const double mean = sum / count;
    if (point > 0 && cost(metric, mean) >= cost(metric, result.mean)) continue;

    double squares = 0;
    for (const Member* member : members)
      squares += std::pow(member->curve[point].valid.at(metric) - mean, 2);
    result.mean = mean;
    result.deviation = members.size() > 1 ? std::sqrt(squares / (count - 1)) : kUndefined;
    result.best_step = members.front()->curve[point].step;
  }
}

}  // namespace

std::vector<RankedTrial> rank_trials(const std::deque<Member>& members, const std::string& metric) {
  return rank_trials_at(members, metric,
                        [](const Trial& /*trial*/) { return std::numeric_limits<Index>::max(); });
}

std::vector<RankedTrial> rank_trials_at(const std::deque<Member>& members,
                                        const std::string& metric, const StepOf& step_of) {
  std::vector<std::vector<const Member*>> by_trial;
  for (const Member& member : members) {
    if (!member.id.fold) continue;
    if (by_trial.empty() || by_trial.back().front()->trial != member.trial) by_trial.emplace_back();
    by_trial.back().push_back(&member);
  }
  std::vector<RankedTrial> ranking;
  ranking.reserve(by_trial.size());
  for (const auto& group : by_trial) {
    const Trial* trial = group.front()->trial;
    if (const std::optional<Index> step = step_of(*trial))
      ranking.push_back({trial, summarise(group, metric, *step)});
  }
  std::ranges::stable_sort(ranking, {}, [&](const RankedTrial& ranked) {
    const TrialResult& result = ranked.result;
    return std::tuple(result.state == State::diverged, result.members == 0,
                      cost(metric, result.mean));
  });
  return ranking;
}

std::vector<double> choose_ensemble(std::span<const std::vector<float>> outputs,
                                    std::span<const float> targets, const Objective& objective) {
  std::vector<double> shares(outputs.size());
  std::vector<double> sums(outputs.front().size());
  std::vector<float> mean(sums.size());
  double lowest = std::numeric_limits<double>::infinity();
  int picks = 0;
  for (; picks < kMostPicks; ++picks) {
    std::optional<std::size_t> pick;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      for (std::size_t row = 0; row < mean.size(); ++row)
        mean[row] = static_cast<float>((sums[row] + outputs[i][row]) / (picks + 1));
      if (const double loss = objective.mean_loss(mean, targets); loss < lowest) {
        lowest = loss;
        pick = i;
      }
    }
    if (!pick) break;
    shares[*pick] += 1;
    for (std::size_t row = 0; row < sums.size(); ++row) sums[row] += outputs[*pick][row];
  }
  for (double& share : shares) share /= std::max(picks, 1);
  return shares;
}

}  // namespace covey::engine
