// Follows the throughput of packs on one device, and says once if it drops for good.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/device.h"
#include "engine/train/slowdown.h"
#include "io/machine.h"

namespace covey::engine {

/// It reads no clock but the one in the machine's counters, which tests make up.
class HealthWatch {
 public:
  using ReadCounters = std::function<io::CoreCounters()>;

  explicit HealthWatch(Device& device, ReadCounters read = [] { return io::core_counters(); });

  /// Comes before each round. Throughput is compared only while the plan and the number of members
  /// stay the same, from one pack to the next as well.
  void expect(const Plan& plan, Index members);

  /// Counts samples that took so long to train. Returns a warning, at most once for a device.
  std::optional<std::string> count(double samples, double seconds);

 private:
  void close_lap();
  std::optional<std::string> warn_of_throttling();

  Device& device_;
  ReadCounters read_;
  const Plan* plan_ = nullptr;
  Index members_ = 0;
  Lap open_;
  std::vector<Lap> laps_;
  std::optional<io::CoreCounters> counters_;  ///< At the start of the open lap, like the next.
  double data_wait_ = 0;
  int throttled_laps_ = 0;  ///< In a row, whatever the packs.
  bool is_hot_ = false;
};

}  // namespace covey::engine
