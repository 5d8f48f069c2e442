// Training a pack.
#include "engine/train/trainer.h"

#include <covey/error.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/predict/evaluation.h"
#include "io/checksum.h"

namespace covey::engine {
namespace {

/// Targets are labels or standardised, so an untrained network's loss is about 1. One that has
/// blown up may well stay finite, with every ReLU dead.
constexpr double kDivergedLoss = 1e6;

/// Steps that a callback has held up for longer, such as by a checkpoint, tell nothing of speed.
constexpr double kLongestCallbackSeconds = 0.05;

std::string digest(const Weights& weights) {
  std::uint64_t sum = 0;
  for (const auto& [name, array] : weights)
    sum = io::checksum(std::as_bytes(std::span(array.values)), sum);
  return io::to_hex(sum);
}

bool all_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

bool is_best_so_far(const Member& member) {
  if (!member.id.fold || member.curve.size() == 1) return true;
  const std::string& metric = member.trial->settings.at("sweep.metric").text();
  return cost(metric, member.curve.back().valid.at(metric)) <
         cost(metric, member.result.valid.at(metric));
}

void retire(Member& member, State state) {
  member.result.state = state;
  member.state = {};
  if (state != State::diverged) return;
  member.best_weights.clear();
  member.result.valid.clear();
  member.result.best_step = 0;
}

}  // namespace

void Trainer::train(std::span<Member* const> pack, Index last_step, const Callbacks& callbacks) {
  const Trial& trial = *pack.front()->trial;
  const Index interval = trial.steps_per_round;
  const std::unique_ptr<Executor> executor =
      runtime_.device().load(trial.program->plan, data_.tables());
  runtime_.pool().for_each(std::ssize(pack), [&](Index i, int /*thread*/) {
    pack[i]->state = initial_state(pack[i]->id, *pack[i]->trial, data_, runtime_.pool().sharer());
    pack[i]->result.state = State::running;
  });

  const double samples_before = timings_.samples;
  const double seconds_before = timings_.train;
  std::vector<Member*> live(pack.begin(), pack.end());
  for (Index step = 0; step < last_step && !live.empty();) {
    const Index steps = interval > 0 ? std::min(interval, last_step - step) : last_step;
    std::vector<MemberState*> states(live.size());
    std::ranges::transform(live, states.begin(), [](Member* member) { return &member->state; });
    const Index settled = std::ssize(pack) * last_step - std::ssize(live) * (last_step - step);
    {
      const Timed timed(timings_.train);
      const bool finished = run_watched(*executor, trial, states, steps, [&](Index done) {
        return callbacks.on_steps(settled + done, done);
      });
      for (Member* member : live) {
        timings_.samples += static_cast<double>((member->state.cursor.step - step) * trial.batch);
        member->result.step = member->state.cursor.step;
      }
      if (!finished) throw Interrupted("interrupted");
    }
    step += steps;
    for (Member* member : live) {
      member->result.samples_per_second =
          (timings_.samples - samples_before) / (timings_.train - seconds_before);
    }

    executor->rest();
    review(live, steps, last_step);
    std::erase_if(live,
                  [](const Member* member) { return member->result.state != State::running; });
    if (step == last_step) {
      for (Member* member : live) retire(*member, State::complete);
    }
    callbacks.after_round();
  }
}

bool Trainer::run_watched(Executor& executor, const Trial& trial,
                          std::span<MemberState* const> states, Index steps,
                          const OnSteps& on_steps) {
  health_.expect(trial.program->plan, std::ssize(states));
  Stopwatch watch;
  Index counted = 0;
  bool held_up = false;
  const auto count = [&](Index done) {
    const auto samples = static_cast<double>((done - std::exchange(counted, done)) * trial.batch);
    const double seconds = std::exchange(watch, {}).seconds();
    if (held_up) return;
    if (const auto warning = health_.count(samples, seconds)) runtime_.warn(*warning);
  };
  const bool finished = executor.run(states, steps, [&](Index done) {
    count(done);
    const bool goes_on = on_steps(done);
    held_up = watch.seconds() > kLongestCallbackSeconds;
    return goes_on;
  });
  if (finished) count(std::ssize(states) * steps);
  return finished;
}

void Trainer::review(std::span<Member* const> members, Index steps_since, Index last_step) {
  const Timed timed(timings_.validate);
  std::vector<Weights> weights(members.size());
  runtime_.pool().for_each(std::ssize(members), [&](Index i, int /*thread*/) {
    Member& member = *members[i];
    const double loss =
        std::exchange(member.state.cursor.loss_sum, 0) / static_cast<double>(steps_since);
    const Graph& graph = *member.trial->program->graph;
    weights[i] = named_weights(graph.parameters(), member.state.weights, runtime_.pool().sharer());
    weights[i].merge(named_weights(graph.statistics(), member.state.statistics));
    member.result.digest = digest(weights[i]);
    member.curve.push_back({member.result.step, data_.objective.restore_loss(loss)});
    if (!(loss < kDivergedLoss) || !all_finite(member.state.weights) ||
        !all_finite(member.state.statistics))
      retire(member, State::diverged);
    // The copies for validation take its place.
    if (member.result.step == last_step) member.state = {};
  });

  validate(members, weights);
  for (std::size_t i = 0; i < members.size(); ++i) {
    Member& member = *members[i];
    if (member.result.state != State::running) continue;
    // Running statistics lag behind the first steps, when a sound network's loss may be huge.
    const double limit = member.trial->program->graph->statistics().empty()
                             ? data_.objective.restore_loss(kDivergedLoss)
                             : std::numeric_limits<double>::infinity();
    if (member.id.fold && !(member.curve.back().valid.at("loss") < limit)) {
      retire(member, State::diverged);
    } else if (is_best_so_far(member)) {
      member.result.best_step = member.result.step;
      member.result.valid = member.curve.back().valid;
      member.best_weights = std::move(weights[i]);
    }
  }
}

void Trainer::validate(std::span<Member* const> members, const std::vector<Weights>& weights) {
  std::vector<ScoreRequest> requests;
  std::vector<Member*> owners;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::optional<Index> fold = members[i]->id.fold;
    if (members[i]->result.state != State::running || !fold) continue;
    requests.push_back({{&members[i]->trial->settings, &weights[i]}, data_.folds[*fold].valid});
    owners.push_back(members[i]);
  }
  std::vector<Metrics> metrics =
      evaluate_lists(scorer_, {data_.valid, data_.valid_inputs, data_.lists}, requests);
  for (std::size_t i = 0; i < owners.size(); ++i)
    owners[i]->curve.back().valid = std::move(metrics[i]);
}

}  // namespace covey::engine
