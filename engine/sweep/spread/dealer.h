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
  Index steps = 0;
};

/// The search's, one for each program.
std::vector<Group> search_groups(Job& job);

class Dealer {
 public:
  struct Callbacks {
    std::function<void(Member&)> on_finished;  ///< It is complete or has diverged.
    std::function<void()> on_change;           ///< Some members have come further.
  };

  /// Waits until every worker is ready, and lists them in the job. Throws InputError if one of them
  /// has been refused or does not agree.
  Dealer(Job& job, Cluster& cluster);
  ~Dealer();
  Dealer(const Dealer&) = delete;
  Dealer& operator=(const Dealer&) = delete;

  void announce_workers() const;

  /// Returns when all have finished. If it throws, the workers go on until they are halted.
  void train(const std::string& phase, const std::vector<Group>& groups,
             const Callbacks& callbacks);

  /// Stops the workers and takes what they send in that time. Returns the names of those that
  /// may yet send more.
  std::vector<std::string> halt(double seconds);

  /// The sizes of each group's hands, if the workers take turns.
  std::vector<std::vector<Index>> rehearse(const std::vector<Group>& groups) const;

  double data_wait_seconds() const { return longest_.data_wait_seconds; }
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
  std::unordered_map<std::string, Member*> by_id_;
  Index unfinished_ = 0;  ///< Members of this phase.
};

}  // namespace covey::engine
