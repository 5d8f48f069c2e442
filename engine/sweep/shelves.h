// A run's checkpoints.
//
// Members do not depend on each other, so the run needs no moment at which all were saved together:
// it can go on from any saved state of each. They are kept on shelves, each a file that is replaced
// when one of its members has come further. A file that is lost costs only the training in it.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/sweep/job.h"
#include "engine/sweep/spread/letters.h"
#include "io/run_folder.h"

namespace covey::engine {

/// Such a member has a shelf to itself, so that it need not stay in memory.
bool is_large(const Trial& trial);

class Shelves {
 public:
  Shelves(const Job& job, const io::RunFolder& folder, std::string run_id)
      : job_(job), folder_(folder), run_id_(std::move(run_id)) {}

  /// Gives pending members their shelves, and takes each to where the folder has it. Small ones
  /// share shelves that are named after `label`.
  void add(std::span<Member* const> members, const std::string& label);

  /// Writes every shelf that has changed. No member may be in a step.
  void save();

  /// Moves a large member's best weights and state from memory to its file; and back.
  void put_away(Member& member);
  void fetch_back(Member& member) const;
  /// Wherever the member is. Another thread may call it while the member is not changed.
  Standing copy_of(const Member& member) const;

  /// Once all have finished and are saved: removes the previous files, and any refits but these.
  void tidy() const;

 private:
  /// Tells whether a member has changed.
  struct Stamp {
    State state = State::pending;
    Index step = 0;
    Index reviewed_step = 0;

    bool operator==(const Stamp&) const = default;
  };

  struct Shelf {
    io::ShelfFiles files{};
    std::vector<Member*> members{};
    std::vector<Stamp> saved{};
  };

  static std::vector<Stamp> stamps_of(const Shelf& shelf);
  void restore(Shelf& shelf) const;
  void save(std::span<Shelf* const> shelves);
  void write(Shelf& shelf) const;

  const Job& job_;
  const io::RunFolder& folder_;
  std::string run_id_;
  std::deque<Shelf> shelves_;
  std::unordered_map<const Member*, Shelf*> own_shelves_;
  /// Their previous files go once these are no longer the newest of the run.
  std::vector<const Shelf*> just_finished_;
};

/// The most that the job's folder holds at any time.
Index disk_needed(const Job& job);

}  // namespace covey::engine
