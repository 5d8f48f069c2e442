// When a run saves, and what it does if it cannot.
#include "engine/sweep/keeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/machine.h"

namespace covey::engine {
namespace {

namespace fs = std::filesystem;

// Together they leave a little of 5% for the first and the last files.
constexpr double kShareOfTimeForCheckpoints = 0.03;
constexpr double kShareOfTimeForTables = 0.01;
constexpr double kSecondsBetweenTables = 5;
/// Until the first checkpoint has been timed.
constexpr double kAssumedBytesPerSecond = 2e8;
constexpr double kLongestWaitForFirstCheckpoint = 60;

std::unique_ptr<io::RunFolder> take_new_folder(const Job& job) {
  const TrainOptions& options = job.options;
  return std::make_unique<io::RunFolder>(
      options.out.empty() ? io::new_run_folder(options.runs, job.model.name) : options.out);
}

void warn_of_little_room(const Job& job, const fs::path& folder) {
  std::error_code error;
  const auto room = static_cast<double>(fs::space(folder, error).available);
  const auto needed = static_cast<double>(disk_needed(job));
  if (error || room >= needed) return;
  job.runtime.warn(fmt::format("{} has {:.1f} MB free, and the run may need {:.1f} MB",
                               folder.string(), room / 1e6, needed / 1e6));
}

}  // namespace

Keeper::Keeper(Job& job, const Past& past, std::unique_ptr<io::RunFolder> folder)
    : job_(job),
      past_(past),
      folder_(folder ? std::move(folder) : take_new_folder(job)),
      shelves_(job, *folder_, past.id),
      free_memory_(io::free_memory()) {
  std::vector<Member*> members;
  members.reserve(job.members.size());
  for (Member& member : job.members) members.push_back(&member);
  shelves_.add(members, "members");
  last_checkpoint_ = job.timings.load = job.timings.total.seconds();

  const Timed timed(job.timings.checkpoint);
  if (!job.options.resume) {
    warn_of_little_room(job, path());
    // From the moment that the spec is there, a resume must be able to check the data.
    write_run_file(*folder_, job, past, {.state = "pending"});
  }
  folder_->write(io::kSpecFile, job.spec.text());
}

void Keeper::add_refits(std::span<Member* const> refits) { shelves_.add(refits, "refits"); }

void Keeper::bring_back(Member& member) {
  if (!has_measured_ && !member.has_finished()) {
    expected_ +=
        static_cast<double>(member.trial->program->plan.state_bytes()) / kAssumedBytesPerSecond;
    expected_ = std::min(expected_, kLongestWaitForFirstCheckpoint * kShareOfTimeForCheckpoints);
  }
  if (!member.on_disk) return;
  const Timed timed(job_.timings.checkpoint);
  shelves_.fetch_back(member);
}

void Keeper::set_aside(Member& member) {
  // Refits are wanted again at once, and a member that waits at a rung may soon be pruned.
  if (!member.id.fold || !is_large(*member.trial)) return;
  if (!member.has_finished() && io::free_memory() > free_memory_ / 2) return;
  const Timed timed(job_.timings.checkpoint);
  const Timed charged(spent_);
  try_to([&] { shelves_.put_away(member); });
}

void Keeper::on_change() {
  if (job_.timings.total.seconds() >= tables_due_) try_to([&] { save_tables({}); });
}

bool Keeper::wants_rest() const {
  const double now = job_.timings.total.seconds();
  return now - last_checkpoint_ >= job_.spec["train.checkpoint_seconds"].real() &&
         spent_ + expected_ <= kShareOfTimeForCheckpoints * now;
}

void Keeper::at_rest() {
  if (wants_rest()) {
    const Stopwatch watch;
    try_to([&] {
      save_members();
      if (std::exchange(is_failing_, false)) job_.runtime.note("checkpoints are being saved again");
    });
    expected_ = watch.seconds();
    spent_ += expected_;
    has_measured_ = true;
    last_checkpoint_ = job_.timings.total.seconds();
  }
  on_change();
}

void Keeper::try_to(const std::function<void()>& save) {
  try {
    save();
  } catch (const Error& error) {
    if (std::exchange(is_failing_, true)) return;
    job_.runtime.warn(fmt::format(
        "{}. The last good checkpoint is kept. Training goes on, and tries again; make room before "
        "it ends, or else resume the run afterwards",
        error.what()));
  }
}

void Keeper::save_members() {
  const Timed timed(job_.timings.checkpoint);
  shelves_.save();
}

void Keeper::save_models(const io::Checkpoint& best, const io::Checkpoint* ensemble) {
  const Timed timed(job_.timings.checkpoint);
  // An earlier winner's would be taken for the run's model.
  if (ensemble == nullptr) fs::remove(path() / io::kEnsembleFile);
  io::write_checkpoint(path() / io::kBestFile, best);
  if (ensemble != nullptr) io::write_checkpoint(path() / io::kEnsembleFile, *ensemble);
  shelves_.tidy();
}

void Keeper::save_tables(const Outcome& outcome) {
  const Stopwatch watch;
  const Timed timed(job_.timings.checkpoint);
  tables_due_ = job_.timings.total.seconds() + kSecondsBetweenTables;
  write_tables(*folder_, job_, past_, outcome);
  tables_due_ =
      std::max(tables_due_, job_.timings.total.seconds() + watch.seconds() / kShareOfTimeForTables);
}

}  // namespace covey::engine
