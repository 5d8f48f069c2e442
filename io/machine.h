// Reads what the operating system really allows this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace covey::io {

// `root` is where /proc and /sys are looked for.

/// The cores of the affinity mask, capped by the cgroup's quota rounded up. At least 1.
int allowed_cores(const std::filesystem::path& root = "/");

/// What the process has had of the cores. What cannot be read is 0.
struct CoreCounters {
  // In seconds, each since some moment of its own.
  double seconds = 0;    ///< On a steady clock.
  double running = 0;    ///< Of all its threads on cores.
  double queued = 0;     ///< Of its living threads, ready to run and waiting for a core.
  double throttled = 0;  ///< Of its cgroups, held at their quota.
  double stolen = 0;     ///< Of an average core, given by the hypervisor to other machines.

  int allowed = 0;       ///< As allowed_cores().
  double megahertz = 0;  ///< Of the core that the caller is on.
};

CoreCounters core_counters(const std::filesystem::path& root = "/");

/// Bytes that can still be taken: the least of what the machine has available, what the cgroup's
/// limit leaves, and what the address-space limit leaves.
std::int64_t free_memory(const std::filesystem::path& root = "/");

/// The processor's model name, or "CPU" if it cannot be read.
std::string processor_name(const std::filesystem::path& root = "/");

}  // namespace covey::io
