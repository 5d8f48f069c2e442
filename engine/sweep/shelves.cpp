// Shelving members, saving them, and taking them back.
#include "engine/sweep/shelves.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/sweep/records.h"
#include "engine/sweep/stored_member.h"

namespace covey::engine {
namespace {

namespace fs = std::filesystem;

// These three decide which file a member is in, so they are part of the format.
constexpr Index kLargeWeightBytes = 1 << 20;
constexpr Index kWeightBytesPerShelf = 16 << 20;
constexpr Index kMembersPerShelf = 1000;

Index parameter_bytes(const Trial& trial) {
  Index count = 0;
  for (const Parameter& parameter : trial.program->graph->parameters())
    count += element_count(parameter.shape);
  return count * Index{sizeof(float)};
}

void remove_quietly(const fs::path& file) {
  std::error_code ignored;  // It only takes room.
  fs::remove(file, ignored);
}

/// The newest of the two that is sound, which is then the newest file.
std::optional<io::Checkpoint> read_sound(const io::ShelfFiles& files, const Runtime& runtime) {
  std::optional<io::Checkpoint> checkpoint;
  std::string damage;
  for (const fs::path& file : {files.newest, files.previous}) {
    if (checkpoint || !fs::exists(file)) continue;
    try {
      checkpoint = io::read_progress(file);
      if (file == files.previous) fs::rename(file, files.newest);
    } catch (const io::DamagedFile& error) {
      damage += fmt::format("{}; ", error.what());
    }
  }
  if (damage.empty()) return checkpoint;
  runtime.warn(damage + (checkpoint
                             ? "the run falls back to the checkpoint before it"
                             : "there is no checkpoint before it, so its members start again"));
  if (checkpoint) return checkpoint;
  remove_quietly(files.newest);
  remove_quietly(files.previous);
  return std::nullopt;
}

/// What one member takes on disk.
struct Footprint {
  Index finished = 0;
  Index running = 0;  ///< In one file.
};

Footprint footprint_of(const Trial& trial) {
  constexpr Index kBytesPerMember = 700;  // In a header and in the tables.
  constexpr Index kBytesPerReview = 250;  // The same; the tables are there twice while replaced.
  constexpr Index kBytesPerTensor = 200;  // In a header, and padding.
  const Graph& graph = *trial.program->graph;
  const Plan& plan = trial.program->plan;
  const Index index =
      kBytesPerTensor * (std::ssize(graph.parameters()) + std::ssize(graph.statistics()));
  const Index reviews =
      trial.steps_per_round > 0 ? kernels::ceil_div(trial.steps, trial.steps_per_round) : 1;
  const Index finished = kBytesPerMember + reviews * kBytesPerReview + index +
                         plan.bytes[Storage::weights] + plan.bytes[Storage::statistics];
  return {finished, finished + plan.state_bytes() + 3 * index};
}

}  // namespace

bool is_large(const Trial& trial) { return parameter_bytes(trial) >= kLargeWeightBytes; }

void Shelves::add(std::span<Member* const> members, const std::string& label) {
  const std::size_t first = shelves_.size();
  Shelf* shared = nullptr;
  Index shared_count = 0;
  Index shared_bytes = 0;
  for (Member* member : members) {
    if (is_large(*member->trial)) {
      own_shelves_[member] = &shelves_.emplace_back(
          Shelf{io::shelf_files(folder_.path(), member->result.id), {member}});
      continue;
    }
    if (shared == nullptr || shared_bytes >= kWeightBytesPerShelf ||
        std::ssize(shared->members) == kMembersPerShelf) {
      const std::string name =
          ++shared_count == 1 ? label : fmt::format("{}-{}", label, shared_count);
      shared = &shelves_.emplace_back(Shelf{io::shelf_files(folder_.path(), name)});
      shared_bytes = 0;
    }
    shared->members.push_back(member);
    shared_bytes += parameter_bytes(*member->trial);
  }
  for (std::size_t i = first; i < shelves_.size(); ++i) restore(shelves_[i]);
}

std::vector<Shelves::Stamp> Shelves::stamps_of(const Shelf& shelf) {
  std::vector<Stamp> stamps;
  stamps.reserve(shelf.members.size());
  for (const Member* member : shelf.members) {
    const MemberResult& result = member->result;
    stamps.push_back(result.step == 0 ? Stamp{}
                                      : Stamp{result.state, result.step, member->reviewed_step()});
  }
  return stamps;
}

void Shelves::restore(Shelf& shelf) const {
  std::optional<io::Checkpoint> checkpoint = read_sound(shelf.files, job_.runtime);
  std::unordered_map<std::string, io::StoredMember*> by_id;
  if (checkpoint) {
    for (io::StoredMember& stored : checkpoint->members) by_id[stored.id] = &stored;
  }
  for (Member* member : shelf.members) {
    const auto found = by_id.find(member->result.id);
    if (found == by_id.end()) continue;
    try {
      restore_progress(*member, *found->second);
      restore_tensors(*member, std::move(*found->second), job_.data);
    } catch (const Error& error) {
      throw InputError(fmt::format("{}: {} is not a member of this run's model {}: {}",
                                   shelf.files.newest.string(), member->result.id, job_.model.name,
                                   error.what()));
    }
    if (!own_shelves_.contains(member)) continue;
    Standing::taken_from(*member);
    member->on_disk = true;
  }
  shelf.saved = stamps_of(shelf);
}

void Shelves::save() {
  std::vector<Shelf*> all;
  all.reserve(shelves_.size());
  for (Shelf& shelf : shelves_) all.push_back(&shelf);
  save(all);
}

void Shelves::save(std::span<Shelf* const> shelves) {
  std::vector<const Shelf*> finished;
  bool has_written = false;
  for (Shelf* shelf : shelves) {
    std::vector<Stamp> stamps = stamps_of(*shelf);
    // A member that failed may be in the middle of a step, so its file is better left as it is.
    const auto has_failed = [](const Member* member) {
      return member->result.state == State::failed;
    };
    if (stamps == shelf->saved || std::ranges::any_of(shelf->members, has_failed)) continue;
    write(*shelf);
    shelf->saved = std::move(stamps);
    has_written = true;
    if (std::ranges::all_of(shelf->members, &Member::has_finished)) finished.push_back(shelf);
  }
  if (!has_written) return;
  for (const Shelf* shelf : std::exchange(just_finished_, finished))
    remove_quietly(shelf->files.previous);
}

void Shelves::write(Shelf& shelf) const {
  const bool is_own = own_shelves_.contains(shelf.members.front());
  io::Checkpoint checkpoint = empty_checkpoint(
      job_, run_id_, is_own ? io::CheckpointKind::model : io::CheckpointKind::members);
  checkpoint.data = job_.data.checksums;
  for (Member* member : shelf.members) {
    fetch_back(*member);
    if (member->result.step > 0) checkpoint.members.push_back(store(*member));
  }
  io::write_checkpoint(io::with_its_folder(shelf.files.newest), checkpoint, shelf.files.previous);
}

void Shelves::put_away(Member& member) {
  const auto own = own_shelves_.find(&member);
  if (own == own_shelves_.end()) return;
  save(std::array{own->second});
  Standing::taken_from(member);
  member.on_disk = true;
}

void Shelves::fetch_back(Member& member) const {
  if (!member.on_disk) return;
  io::Checkpoint own = io::read_progress(io::shelf_files(folder_.path(), member.result.id).newest);
  restore_tensors(member, std::move(own.members.front()), job_.data);
}

Standing Shelves::copy_of(const Member& member) const {
  Member copy = member;
  fetch_back(copy);
  return Standing::taken_from(copy);
}

void Shelves::tidy() const {
  std::vector<fs::path> kept;
  kept.reserve(shelves_.size());
  for (const Shelf& shelf : shelves_) kept.push_back(shelf.files.newest);
  std::ranges::sort(kept);
  for (const fs::path& file : io::list_shelf_files(folder_.path())) {
    if (!std::ranges::binary_search(kept, file)) remove_quietly(file);
  }
}

Index disk_needed(const Job& job) {
  const bool has_pictures = job.model.task == Task::denoising || job.model.task == Task::detection;
  const Index report = has_pictures ? 2'000'000 : 500'000;
  const bool all_wait_at_rungs = job.spec["sweep.halving"].integer() > 1;
  const Index workers = std::max<Index>(std::ssize(job.workers), 1);
  std::vector<std::pair<const Trial*, Index>> counts;  // One for each program.
  std::unordered_map<const Program*, std::size_t> places;
  for (const Member& member : job.members) {
    const auto [place, is_new] = places.emplace(member.trial->program.get(), counts.size());
    if (is_new) counts.emplace_back(member.trial, 0);
    ++counts[place->second].second;
  }

  // A running member is in two files, and one shelf at a time is in a third.
  Index finished = 0;
  Index shared_running = 0;
  Index own_running = 0;
  Index third = 0;
  Footprint largest;
  for (const auto& [trial, count] : counts) {
    const Footprint each = footprint_of(*trial);
    const Index extra = 2 * each.running - each.finished;
    finished += count * each.finished;
    if (!is_large(*trial)) {
      const Index shelved = std::min(
          kMembersPerShelf, kWeightBytesPerShelf / std::max<Index>(parameter_bytes(*trial), 1) + 1);
      shared_running += count * extra;
      third += std::min(count, shelved) * each.running;
    } else if (all_wait_at_rungs) {
      own_running += count * extra;
    } else {
      const Index pack =
          pack_size(job.runtime.device(), trial->program->plan, count, job.options.pack);
      own_running = std::max(own_running, std::min(count, pack * workers) * extra);
    }
    if (each.running > largest.running) largest = each;
  }
  const Index refits = std::ssize(job.refit_seeds());
  const Index in_search = shared_running + own_running + std::max(third, largest.running);
  // By then the refits are also in the ensemble, and the best model is one more.
  const Index in_refits = refits * 3 * largest.running + (refits + 1) * largest.finished;
  return report + finished + std::max(in_search, in_refits);
}

}  // namespace covey::engine
