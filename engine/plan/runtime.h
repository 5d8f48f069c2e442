// The threads and the device that one call of the public API works with.
#pragma once

#include <covey/context.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/plan/device_choice.h"
#include "engine/plan/thread_pool.h"

namespace covey::engine {

class Runtime {
 public:
  /// Throws InputError for a device that is unknown or cannot be had.
  explicit Runtime(Context context, const CudaOptions& options = {},
                   const std::optional<Seat>& seat = {});

  ThreadPool& pool() { return pool_; }
  Device& device() { return *choice_.device; }
  const Device& device() const { return *choice_.device; }
  /// The names of the devices that the context lists for this process. It has opened the first.
  const std::vector<std::string>& cards() const { return choice_.cards; }
  /// Its description and, if the choice was left to covey, why it was taken.
  std::string device_and_reason() const;
  void announce_device() const { note("device: " + device_and_reason()); }

  void note(const std::string& text) const { say({Message::Level::note, text}); }
  void warn(const std::string& text) const { say({Message::Level::warning, text}); }
  /// From now on, messages open with this name. "" ends that.
  void speak_as(std::string name) { name_ = std::move(name); }
  /// Passes on another's message as it is.
  void relay(const Message& message) const {
    if (context_.on_message) context_.on_message(message);
  }
  const std::vector<std::string>& warnings() const { return warnings_; }  ///< So far.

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
  void say(const Message& message) const;

  Context context_;
  std::string name_;
  mutable std::vector<std::string> warnings_;
  Progress progress_;  ///< The last that was reported.
  ThreadPool pool_;
  DeviceChoice choice_;
};

}  // namespace covey::engine
