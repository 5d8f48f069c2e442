// Trials and members.
#pragma once

#include <covey/train.h>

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
  Weights best_weights{};  ///< At result.best_step. A member that diverged has none ...
  bool on_disk = false;    ///< ... and a large one that has finished leaves them in its file.
  MemberState state{};     ///< While it is running.
  int worker = 0;          ///< The one that trains it.

  Member(MemberId member_id, const Trial& member_trial)
      : id(member_id), trial(&member_trial), result{.id = id.text()} {}

  bool has_weights() const { return on_disk || !best_weights.empty(); }
};

/// The state before the first step. It depends on the run's seed and the member's id, and its order
/// of batches on the fold and the seed alone.
MemberState initial_state(const MemberId& id, const Trial& trial, const TrainingData& data,
                          const ForEach& for_each = {});

}  // namespace covey::engine
