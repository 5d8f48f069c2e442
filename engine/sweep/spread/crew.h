// The dealer's end of the line to the other workers.
#pragma once

#include <covey/ranks.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "engine/sweep/spread/letters.h"

namespace covey::engine {

/// The dealer trains too, and a step may be long. So a clerk, on a thread of its own, takes in the
/// workers' letters and answers each Done with the next hand. The dealer reads them when it can.
class Crew {
 public:
  struct News {
    int worker = 0;
    Contents contents;
  };
  /// A worker's next hand, if any. It is called on either thread, but never on both at once.
  using Draw = std::function<std::optional<Hand>(int worker)>;

  /// `names` are what messages call the workers, from the dealer on.
  Crew(Ranks& ranks, std::vector<std::string> names);
  /// Stops the workers and dismisses them.
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  const std::vector<std::string>& names() const { return names_; }

  void send(int worker, Contents contents) { ranks_.send(worker, seal(std::move(contents))); }
  /// The oldest that is unread. Waits that long at most.
  std::optional<News> read(double seconds);

  /// Gives every worker a hand, which none may have now, and more as they come free.
  void deal(Draw draw);

  /// Deals no more and tells the workers to stop. Returns the names of those that have not
  /// left in that time.
  std::vector<std::string> stop(double seconds);

  /// For a worker that is in the middle of a long step.
  static constexpr double kSecondsToLeave = 10;

 private:
  void clerk(const std::stop_token& closing);
  void take_in(int worker, Contents contents);

  Ranks& ranks_;
  std::vector<std::string> names_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<News> unread_;
  Draw draw_;
  std::vector<bool> has_left_;
  bool told_to_stop_ = false;
  bool given_up_ = false;  ///< Someone has had its time to leave, and has not.
  std::jthread clerk_;
};

}  // namespace covey::engine
