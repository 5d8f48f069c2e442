// Successive halving: at a few validations, called rungs, only the better trials go on.
#pragma once

#include <vector>

#include "engine/sweep/job.h"
#include "engine/sweep/spread/dealer.h"

namespace covey::engine {

/// sweep.trials at the start of the run, and then each number that it was raised to.
std::vector<Index> trial_counts(const ResolvedSpec& spec);

/// Added trials compete with those before them, whose fate stays as it was.
/// Every decision follows from the learning curves up to its rung, so it does not depend on timing,
/// and a resumed run makes the same again.
class Halving {
 public:
  explicit Halving(Job& job);

  /// One more than the rungs, since the last stage goes to the end.
  Index stages() const { return std::ssize(rungs_) + 1; }
  std::vector<Group> groups(Index stage);
  /// A guess at what the later stages will train.
  double samples_after(Index stage);

  /// Judges the trials, once the stage is behind them all. Returns the members that it has retired.
  std::vector<Member*> prune(Index stage);

 private:
  /// The validation of that trial which is nearest to the rung.
  Index end_of(Index stage, const Trial& trial) const;

  Job& job_;
  Index factor_;
  std::vector<Index> trial_counts_;
  std::vector<Index> rungs_;  ///< As steps of the first trial.
  std::vector<bool> is_out_;  ///< By trial.
};

}  // namespace covey::engine
