// One device's part in a run: it trains the hands that it is dealt.
#pragma once

#include <functional>
#include <span>

#include "engine/sweep/job.h"
#include "engine/sweep/spread/letters.h"

namespace covey::engine {

/// Lives on the thread that opened its runtime, and only reads the job.
class Worker {
 public:
  struct Callbacks {
    std::function<bool()> on_steps;  ///< Returning false interrupts.
    std::function<bool()> wants_rest;
    std::function<void(std::span<Member* const> pack)> before_pack;
    std::function<void(std::span<Member* const> pack)> at_rest;
    std::function<void(std::span<Member* const> pack)> after_pack;
  };

  /// `sharers` workers, with this one, draw on the host's memory.
  Worker(const Job& job, Runtime& runtime, int sharers);

  /// Takes members of one program through the stretch. Throws Interrupted if told to stop.
  void train(std::span<Member* const> members, Stretch stretch, const Callbacks& callbacks);

  Tally tally() const;

 private:
  const Job& job_;
  Runtime& runtime_;
  int sharers_;
  Timings timings_;
  Scorer scorer_;
  Trainer trainer_;
  double samples_ = 0;  ///< With those of the round that is under way.
  double settled_ = 0;
};

}  // namespace covey::engine
