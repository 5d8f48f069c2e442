// The threads and the device that one call of the public API works with.
#pragma once

#include <covey/context.h>

#include <memory>
#include <string>

#include "engine/plan/device_choice.h"
#include "engine/plan/thread_pool.h"

namespace covey::engine {

class Runtime {
 public:
  /// Throws InputError for a device that is unknown or cannot be had.
  explicit Runtime(Context context, const CudaOptions& options = {});

  ThreadPool& pool() { return pool_; }
  Device& device() { return *choice_.device; }
  const Device& device() const { return *choice_.device; }
  /// Its description and, if the choice was left to covey, why it was taken.
  std::string device_and_reason() const;
  void announce_device() const { note("device: " + device_and_reason()); }

  void note(const std::string& text) const { say({Message::Level::note, text}); }
  void warn(const std::string& text) const { say({Message::Level::warning, text}); }
  /// Whether to go on.
  bool report(const Progress& progress) {
    progress_ = progress;
    return carry_on();
  }
  /// The same during work that has no progress of its own to tell.
  bool carry_on() const {
    return !context_.on_progress || progress_.phase.empty() || context_.on_progress(progress_);
  }

 private:
  void say(const Message& message) const {
    if (context_.on_message) context_.on_message(message);
  }

  Context context_;
  Progress progress_;  ///< The last that was reported.
  ThreadPool pool_;
  DeviceChoice choice_;
};

}  // namespace covey::engine
