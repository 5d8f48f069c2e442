// Whether training has slowed for good, and why. It reads no clock and no file.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "kernels/cuda/monitor.h"

namespace covey::engine {

/// A second or more of training, and how the machine fared meanwhile. What is unknown is 0.
struct Lap {
  double seconds = 0;
  double samples = 0;
  double data_wait = 0;  ///< As a share of those seconds.

  // In seconds for each second since the lap before.
  double running = 0;    ///< Of the process's threads on cores, and so the cores that it got.
  double queued = 0;     ///< Of its threads that waited for a core.
  double throttled = 0;  ///< Of its cgroups at their quota.
  double stolen = 0;     ///< Of a core, on average, that the hypervisor gave to others.

  // At its end.
  double allowed_cores = 0;
  double megahertz = 0;
  std::optional<kernels::cuda::GpuVitals> gpu{};  ///< If it trains on one.
};

struct Slowdown {
  double seconds = 0;  ///< How long it has lasted, at least.
  double usual = 0;    ///< In samples a second, like the next.
  double now = 0;
  std::string cause{};  ///< Empty if none can be read.
};

/// Looks at the end of these laps, which must all be of the same work. One slow lap is never a
/// slowdown, however long it is, since that is all that a suspended process shows.
std::optional<Slowdown> find_slowdown(std::span<const Lap> laps);

}  // namespace covey::engine
