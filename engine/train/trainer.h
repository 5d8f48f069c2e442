// One pack's life: rounds of steps, each followed by a review that may retire a member.
#pragma once

#include <functional>
#include <span>

#include "engine/plan/timings.h"
#include "engine/predict/scorer.h"
#include "engine/train/health.h"
#include "engine/train/member.h"

namespace covey::engine {

class Trainer {
 public:
  struct Callbacks {
    /// Told the member-steps that are behind the pack, with those that retired members were spared,
    /// and how many were run in this round. Returning false interrupts.
    std::function<bool(Index settled, Index this_round)> on_steps;
    std::function<void()> after_round;
  };

  Trainer(Runtime& runtime, const TrainingData& data, const Scorer& scorer, Timings& timings)
      : runtime_(runtime),
        data_(data),
        scorer_(scorer),
        timings_(timings),
        health_(runtime.device()) {}

  /// Takes pending members of one program to `last_step`. Each ends complete or diverged, and gives
  /// up its optimizer's state. Throws Interrupted if told to stop.
  void train(std::span<Member* const> pack, Index last_step, const Callbacks& callbacks);

 private:
  /// Runs the executor, and warns if it has slowed.
  bool run_watched(Executor& executor, const Trial& trial, std::span<MemberState* const> states,
                   Index steps, const OnSteps& on_steps);
  void review(std::span<Member* const> members, Index steps_since, Index last_step);
  void validate(std::span<Member* const> members, const std::vector<Weights>& weights);

  Runtime& runtime_;
  const TrainingData& data_;
  const Scorer& scorer_;
  Timings& timings_;
  HealthWatch health_;
};

}  // namespace covey::engine
