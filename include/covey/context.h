// Where work runs, and how it reports back. The library itself never prints.
#pragma once

#include <functional>
#include <string>

namespace covey {

struct Message {
  enum class Level { note, warning };

  Level level = Level::note;
  std::string text{};
};

struct Progress {
  std::string phase{};  ///< "scan" or "decode" of files, "search" or "refit", or "predict".
  double fraction = 0;  ///< Of the phase, from 0 to 1.
  double samples = 0;   ///< Files, member-samples or rows done in the phase so far.
  double seconds = 0;   ///< Spent in the phase so far.
};

/// The callbacks are called on the thread that called covey.
struct Context {
  /// "auto", "cpu", "cuda", "cuda:N", or a list such as "cuda:0,1". Training uses all of a list,
  /// and calls the model's functions on a thread for each; predicting takes the first.
  std::string device = "auto";
  int threads = 0;  ///< 0 takes the cores that the process is allowed, or a rank's share of them.
  std::function<void(const Message&)> on_message{};
  /// Called many times a second during long work. Returning false ends it with Interrupted.
  std::function<bool(const Progress&)> on_progress{};
};

}  // namespace covey
