// Deals a phase's members to the workers as they come free, and takes their results back.
//
// A worker is a device: the dealer's own, another GPU of this process, or another rank's. The
// dealer's trains the job's members in place, on the calling thread. The others train copies and
// send them home. So only that thread ever changes the job, writes a file or calls the user back,
// and a run with one worker starts no thread and sends no letter.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "engine/sweep/spread/cluster.h"
#include "engine/sweep/spread/deck.h"
#include "engine/sweep/spread/local_ranks.h"
#include "engine/sweep/spread/worker.h"

namespace covey::engine {

/// Members of one program that train to the same step.
struct Group {
  std::vector<Member*> members;
  Stretch stretch;

  /// That are still to be trained.
  double samples() const;
};

/// The search's, one for each program.
std::vector<Group> search_groups(Job& job);

class Dealer {
 public:
  struct Callbacks {
    /// Before a member trains here.
    std::function<void(Member&)> bring_back;
    /// For one that is to train elsewhere. Any thread may call it.
    std::function<Standing(const Member&)> copy_of;
    /// The stretch is behind it.
    std::function<void(Member&)> set_aside;
    /// Some members have come further. Others may be in the middle of a step.
    std::function<void()> on_change;
    std::function<bool()> wants_rest;
    /// No member is changing now.
    std::function<void()> at_rest;
  };

  /// Waits until every worker is ready, and lists them in the job. Throws InputError if one of them
  /// has been refused or does not agree.
  Dealer(Job& job, Cluster& cluster);
  ~Dealer();
  Dealer(const Dealer&) = delete;
  Dealer& operator=(const Dealer&) = delete;

  void announce_workers() const;

  /// Names the work that follows, and starts its progress from 0.
  void begin_phase(std::string name);

  /// Returns when their stretches are behind all members. If it throws, the workers go on until
  /// they are halted. `later_samples` is a guess at what the phase will train after these.
  void train(std::vector<Group> groups, double later_samples, const Callbacks& callbacks);

  /// Stops the workers and takes what they send in that time. Returns the names of those that
  /// may yet send more.
  std::vector<std::string> halt(double seconds);

  /// The sizes of each group's hands, if the workers take turns.
  std::vector<std::vector<Index>> rehearse(const std::vector<Group>& groups) const;

  int sharers() const { return sharers_; }

 private:
  void start_cards();
  void muster();
  std::vector<Deck::Pile> piles_of(const std::vector<Group>& groups) const;
  /// Takes in what has come, and waits that long for the first.
  void read_news(double seconds, const Callbacks& callbacks);
  std::vector<Member*> take_in(Crew::News& news);
  void add_up();

  Job& job_;
  int sharers_;
  Worker own_;

  // The other GPUs, if any. Their crew ends before their threads, which wait to be dismissed.
  std::optional<LocalRanks> cards_;
  std::vector<std::jthread> card_threads_;
  std::optional<Crew> card_crew_;

  Crew* crew_;                ///< Null for one worker.
  std::vector<Ready> ready_;  ///< Of each worker, as are the tallies.
  std::vector<Tally> tallies_;
  Tally longest_;  ///< Sums of the counts, and the longest of the times.
  std::unordered_map<std::string, std::pair<Member*, Stretch>> by_id_;
  Index unfinished_ = 0;  ///< Members of the groups that are being trained.

  std::string phase_;
  Stopwatch phase_watch_;
  Tally before_phase_;
};

}  // namespace covey::engine
