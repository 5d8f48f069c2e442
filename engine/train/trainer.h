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
    /// Told how many of the stretch's member-steps are behind the pack, with those that retired
    /// members were spared, and how many were run in this round. Returning false interrupts.
    std::function<bool(Index settled, Index this_round)> on_steps;
    /// Returning true ends the round early, without a review.
    std::function<bool()> wants_rest;
    /// No member is changing now, so all may be saved.
    std::function<void()> at_rest;
  };

  Trainer(Runtime& runtime, const TrainingData& data, const Scorer& scorer, Timings& timings)
      : runtime_(runtime),
        data_(data),
        scorer_(scorer),
        timings_(timings),
        health_(runtime.device()) {}

  /// Takes members of one program, each from wherever it stands, through the stretch. Throws
  /// Interrupted if told to stop, and leaves each where it can go on. If a round fails instead, its
  /// members have `failed`.
  void train(std::span<Member* const> pack, Stretch stretch, const Callbacks& callbacks);

 private:
  /// Takes those that are furthest behind to the next review, or to where others are.
  void run_round(Executor& executor, std::span<Member* const> live, Stretch stretch,
                 const OnSteps& on_steps);
  /// Runs the executor, and warns if it has slowed.
  void run_watched(Executor& executor, const Trial& trial, std::span<MemberState* const> states,
                   Index steps, const OnSteps& on_steps);
  void review(std::span<Member* const> members, Index last_step);

  Runtime& runtime_;
  const TrainingData& data_;
  const Scorer& scorer_;
  Timings& timings_;
  HealthWatch health_;
};

}  // namespace covey::engine
