// Keeps a run's folder up to date, within a share of the run's time.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "engine/sweep/records.h"
#include "engine/sweep/shelves.h"

namespace covey::engine {

/// While a run trains, a write that fails is a warning, since room may yet be made. The files that
/// were there stay, and all that they lack stays in memory.
class Keeper {
 public:
  /// Takes the job's members to where the folder has them, and then writes the spec.
  /// `folder` is that of a resumed run, and is otherwise made.
  Keeper(Job& job, const Past& past, std::unique_ptr<io::RunFolder> folder);

  const std::filesystem::path& path() const { return folder_->path(); }
  void add_refits(std::span<Member* const> refits);

  // As in Dealer::Callbacks.
  void bring_back(Member& member);
  Standing copy_of(const Member& member) const { return shelves_.copy_of(member); }
  void set_aside(Member& member);
  void on_change();
  bool wants_rest() const;
  void at_rest();

  // These throw if they cannot write.
  void save_members();
  void save_models(const io::Checkpoint& best, const io::Checkpoint* ensemble);
  void save_tables(const Outcome& outcome);

 private:
  void try_to(const std::function<void()>& save);

  Job& job_;
  const Past& past_;
  std::unique_ptr<io::RunFolder> folder_;
  Shelves shelves_;
  Index free_memory_;  ///< At the start.

  // In seconds of this process.
  double tables_due_ = 0;
  double last_checkpoint_ = 0;
  double spent_ = 0;     ///< On checkpoints.
  double expected_ = 0;  ///< For the next.
  bool has_measured_ = false;
  bool is_failing_ = false;
};

}  // namespace covey::engine
