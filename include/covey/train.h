// Running a spec: a sweep of trials, folds and seeds, then refits of the winner.
#pragma once

#include <covey/context.h>
#include <covey/dataset.h>
#include <covey/model.h>
#include <covey/predictor.h>
#include <covey/ranks.h>
#include <covey/spec.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace covey {

struct TrainOptions {
  Context context{};
  /// The run folder. With neither this nor `runs`, nothing is written.
  std::filesystem::path out{};
  /// Used when `out` is empty: the run gets a new folder in this one.
  std::filesystem::path runs{};
  /// Goes on with the run in `out`, which otherwise must hold none. The run keeps its own spec. The
  /// one that is given may raise sweep.trials and name data that has moved, and must else agree.
  bool resume = false;
  std::int64_t pack = 0;  ///< The most members in a pack; 0 leaves it to the free memory.
  std::string only{};     ///< Trains just this member, such as "t007.f1.s0".
  /// The processes to spread the members over, if any. Rank 0 trains, and the others assist.
  Ranks* ranks = nullptr;
  /// Told the folder when a run has ended early and can be resumed, just before `train` throws.
  std::function<void(const std::filesystem::path&)> on_stop{};
};

/// Data in memory. Each part that is given replaces the spec's path for it.
struct Splits {
  Dataset train{};
  Dataset valid{};
  Dataset test{};
};

enum class State { pending, running, complete, pruned, diverged, failed };
std::string_view to_string(State state);

struct TrialResult {
  std::string id{};  ///< Such as "t007".
  State state = State::pending;
  double mean = 0;       ///< Of the ranking metric over folds and seeds, at `best_step`; or NaN.
  double deviation = 0;  ///< Its sample standard deviation; NaN for fewer than two members.
  std::int64_t members = 0;  ///< How many the mean is over.
  std::int64_t best_step = 0;
  Settings settings{};  ///< The keys that vary between trials.
};

struct MemberResult {
  std::string id{};  ///< Such as "t007.f1.s0" or "t007.refit.s2".
  State state = State::pending;
  std::int64_t step = 0;
  std::int64_t best_step = 0;
  Metrics valid{};                ///< At `best_step`. A refit has none.
  Metrics test{};                 ///< At `best_step`, if there is test data.
  Metrics train{};                ///< A refit's, on the training data.
  std::string digest{};           ///< A checksum of the last weights.
  double samples_per_second = 0;  ///< Of the pack that it trained in, all members together.
};

/// Where a run's time went, in seconds of wall time. Of several workers, the longest counts. A
/// resumed run adds to what it had spent.
struct Seconds {
  double total = 0;
  double load = 0;       ///< Everything before the first step, ...
  double scan = 0;       ///< ... with listing files and checking them against the cache, ...
  double decode = 0;     ///< ... and decoding them.
  double train = 0;      ///< In training steps, ...
  double data_wait = 0;  ///< ... with the time that they waited for their rows.
  double validate = 0;
  double checkpoint = 0;
};

struct RunSummary {
  std::string id{};
  std::filesystem::path folder{};  ///< Empty if nothing was written.
  std::string device{};
  std::string metric{};                 ///< What ranked the trials.
  std::vector<TrialResult> trials{};    ///< Best first.
  std::vector<MemberResult> members{};  ///< By trial, fold and seed; then the refits.
  std::optional<Evaluation> best_test{};
  std::optional<Evaluation> ensemble_test{};
  Seconds seconds{};
  double samples = 0;  ///< Member-samples trained.
};

class Run {
 public:
  /// For covey's own use.
  Run(RunSummary summary, Predictor best, std::optional<Predictor> ensemble);

  // A run that is about to end gives values, so that `train(...).summary().trials` stays valid.
  const RunSummary& summary() const& { return summary_; }
  RunSummary summary() && { return std::move(summary_); }
  /// The refit with the lowest training loss; without refits, the winning trial's best member.
  const Predictor& best() const& { return best_; }
  Predictor best() && { return std::move(best_); }
  /// The refits as one model; absent without refits.
  const std::optional<Predictor>& ensemble() const& { return ensemble_; }
  std::optional<Predictor> ensemble() && { return std::move(ensemble_); }

 private:
  RunSummary summary_;
  Predictor best_;
  std::optional<Predictor> ensemble_;
};

/// Throws InputError, before anything is trained or written, if the spec or the data is wrong, and
/// Error if every member diverges.
Run train(const Model& model, const Spec& spec, const TrainOptions& options = {});
Run train(const Model& model, const Dataset& data, const Spec& spec,
          const TrainOptions& options = {});
Run train(const Model& model, const Splits& data, const Spec& spec,
          const TrainOptions& options = {});

/// For each of `options.ranks` but rank 0, which calls `train` or `dry_run` with the same model,
/// data and spec: trains the members that it is dealt, and returns when the run has ended. Its
/// messages and its failure go to rank 0, so it throws only if that rank is lost. `on_progress`
/// only asks whether to go on.
void assist(const Model& model, const Splits& data, const Spec& spec, const TrainOptions& options);

/// What a run would do.
struct DryRun {
  /// Members whose graphs are equal, so that they can share packs.
  struct Group {
    std::int64_t members = 0;
    std::int64_t packs = 0;
    std::int64_t parameters = 0;  ///< Of one member.
    std::int64_t batch = 0;
    std::int64_t steps = 0;
    std::vector<std::string> kernels{};  ///< One training step, in order.
  };

  std::string device{};
  std::int64_t trials = 0;
  std::int64_t members = 0;  ///< Of the search, without the refits.
  std::int64_t refits = 0;
  std::vector<Group> groups{};
  std::int64_t memory_bytes = 0;
  std::int64_t disk_bytes = 0;  ///< The most that the folder holds at any time.
};

/// Makes every check that `train` makes before its first step, and makes no run folder.
DryRun dry_run(const Model& model, const Spec& spec, const TrainOptions& options = {});

/// Whether the folder has any of the files that a run writes.
bool holds_run(const std::filesystem::path& folder);

/// Whether the folder holds a run that has finished, and that nothing is adding to.
bool holds_complete_run(const std::filesystem::path& folder);

/// For covey's own use: creates a folder in `parent` that no other run has, named after `label`.
std::filesystem::path new_run_folder(const std::filesystem::path& parent, std::string_view label);

}  // namespace covey
