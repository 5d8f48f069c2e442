// Trials and members.
#pragma once

#include <covey/train.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/predict/program.h"
#include "engine/tasks/training_data.h"

namespace covey::engine {

/// One setting of the hyperparameters, with all that its members have in common.
struct Trial {
  Index number = 0;
  Settings drawn{};     ///< The keys that vary.
  Settings settings{};  ///< All keys.
  Index batch = 0;
  Index steps = 0;
  Index steps_per_round = 0;  ///< From one validation to the next; 0 is the whole length.

  std::shared_ptr<const Program> program{};  ///< One training step.
  std::vector<float> scalars{};
  std::vector<ParameterOptions> parameter_options{};
  std::vector<kernels::Segment> segments{};

  std::string id() const;
  /// The steps of a refit that stand for those of a fold. They differ if the length is in epochs.
  Index refit_steps(Index fold_steps, const TrainingData& data) const;
};

/// Records the trial's training step, and finds or adds its program.
Trial make_trial(Index number, const Model& model, const ResolvedSpec& spec,
                 const TrainingData& data, Programs& programs);

struct MemberId {
  Index trial = 0;
  std::optional<Index> fold{};  ///< None for a refit.
  Index seed = 0;

  /// "t007.f1.s0" or "t007.refit.s2", and back.
  std::string text() const;
  static std::optional<MemberId> parse(std::string_view text);
};

/// A point of a learning curve.
struct Review {
  Index step = 0;
  double train_loss = 0;  ///< The mean over the steps since the point before.
  Metrics valid{};
};

struct Member {
  MemberId id{};
  const Trial* trial = nullptr;
  MemberResult result{};
  std::vector<Review> curve{};
  Weights best_weights{};  ///< At result.best_step. A member that diverged has none.
  MemberState state{};     ///< From its first step until it has finished.
  bool on_disk = false;    ///< Those two are in its file, and not in memory.
  int worker = 0;          ///< The one that trains it.

  Member(MemberId member_id, const Trial& member_trial)
      : id(member_id), trial(&member_trial), result{.id = id.text()} {}

  bool has_weights() const { return result.best_step > 0; }
  bool has_finished() const { return result.state > State::running; }
  Index reviewed_step() const { return curve.empty() ? 0 : curve.back().step; }

  /// Gives up the optimizer's state, and the weights too if they have diverged.
  void retire(State end) {
    result.state = end;
    state = {};
    if (end != State::diverged) return;
    best_weights.clear();
    result.valid.clear();
    result.best_step = 0;
  }
};

/// The part of their training that members are to do now.
struct Stretch {
  Index until = 0;  ///< A step at which they are validated.
  Index last = 0;   ///< The step at which they are complete.

  Index steps_left(const Member& member) const {
    return member.has_finished() ? 0 : std::max<Index>(until - member.result.step, 0);
  }
  bool is_behind(const Member& member) const {
    return member.has_finished() || member.reviewed_step() >= until;
  }
};

/// The state before the first step. It depends on the run's seed and the member's id, and its order
/// of batches on the fold and the seed alone.
MemberState initial_state(const MemberId& id, const Trial& trial, const TrainingData& data,
                          const ForEach& for_each = {});

/// The same with these numbers in place of the first weights.
MemberState state_with(FlatWeights numbers, const MemberId& id, const Trial& trial,
                       const TrainingData& data);

}  // namespace covey::engine
