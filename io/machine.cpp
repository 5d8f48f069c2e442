// Reads what the operating system really allows this process.
#include "io/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <ctime>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>
#include <string_view>
#include <thread>
#include <vector>

#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kKibibyte = 1024;

/// The number that opens `text`. There is none for "max" and -1, which both mean no limit.
std::optional<std::int64_t> leading_number(std::string_view text) {
  text = trim(text);
  std::int64_t number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  if (result.ec != std::errc() || number < 0) return std::nullopt;
  return number;
}

/// What follows `key` on the first line that starts with it, or "".
std::string field(const fs::path& file, std::string_view key = {}) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return "";
}

std::optional<std::int64_t> number_in(const fs::path& file, std::string_view key = {}) {
  return leading_number(field(file, key));
}

/// The folders of this process's cgroups and all their ancestors, since each may set a limit. In a
/// container, the mount's root is often the only one that exists.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  const fs::path mount = root / "sys/fs/cgroup";
  std::vector<fs::path> folders{mount, mount / controller};
  std::ifstream stream(root / "proc/self/cgroup");
  for (std::string line; std::getline(stream, line);) {  // ID:CONTROLLERS:PATH
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    fs::path folder = unified ? mount : mount / controller;
    for (const fs::path& part : fs::path(line.substr(second + 1)).relative_path()) {
      folders.push_back(folder /= part);
    }
  }
  return folders;
}

std::optional<std::int64_t> quota_cores(const fs::path& cgroup) {
  const std::string both = field(cgroup / "cpu.max");  // QUOTA PERIOD
  const auto quota = both.empty() ? number_in(cgroup / "cpu.cfs_quota_us") : leading_number(both);
  const auto period = both.empty() ? number_in(cgroup / "cpu.cfs_period_us")
                                   : leading_number(both.substr(both.find(' ') + 1));
  if (!quota || !period || *period == 0) return std::nullopt;
  return *quota / *period + (*quota % *period != 0 ? 1 : 0);
}

std::int64_t affinity_cores() {
  std::array<cpu_set_t, 16> mask{};  // One set covers only 1,024 cores.
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
    return std::thread::hardware_concurrency();
  }
  return CPU_COUNT_S(sizeof mask, mask.data());
}

/// The number at that place, from 0, among those in a line; or 0.
double number_at(const std::string& line, int place) {
  std::istringstream words(line);
  double number = 0;
  for (int i = 0; i <= place; ++i) {
    if (!(words >> number)) return 0;
  }
  return number;
}

double queued_seconds(const fs::path& root) {
  double nanoseconds = 0;
  std::error_code error;
  for (fs::directory_iterator thread(root / "proc/self/task", error), end; !error && thread != end;
       thread.increment(error)) {
    nanoseconds += number_at(field(thread->path() / "schedstat"), 1);  // RUNNING QUEUED SLICES
  }
  return nanoseconds / 1e9;
}

/// Version 2 of cgroups counts microseconds, and version 1 nanoseconds.
double throttled_seconds(const fs::path& root) {
  const std::vector<fs::path> folders = cgroup_folders(root, "cpu");
  double seconds = 0;
  for (const fs::path& cgroup : std::set(folders.begin(), folders.end())) {
    seconds += number_at(field(cgroup / "cpu.stat", "throttled_usec "), 0) / 1e6 +
               number_at(field(cgroup / "cpu.stat", "throttled_time "), 0) / 1e9;
  }
  return seconds;
}

/// /proc/stat opens with the ticks of all cores, and a line for each follows.
double stolen_seconds(const fs::path& root) {
  constexpr int kStealPlace = 7;
  std::ifstream stream(root / "proc/stat");
  std::string all;
  std::string line;
  stream >> line;
  std::getline(stream, all);
  std::int64_t cores = 0;
  while (std::getline(stream, line) && line.starts_with("cpu")) ++cores;
  const std::int64_t ticks_per_second = cores * sysconf(_SC_CLK_TCK);
  return cores == 0 ? 0 : number_at(all, kStealPlace) / static_cast<double>(ticks_per_second);
}

/// The names in version 2 of cgroups, and in version 1.
struct MemoryFiles {
  std::string_view limit, usage, inactive_cache, active_cache;
};
constexpr std::array kMemoryFiles{
    MemoryFiles{"memory.max", "memory.current", "inactive_file ", "active_file "},
    MemoryFiles{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ",
                "total_active_file "},
};

std::optional<std::int64_t> cgroup_headroom(const fs::path& cgroup) {
  for (const MemoryFiles& files : kMemoryFiles) {
    const std::optional<std::int64_t> limit = number_in(cgroup / files.limit);
    if (!limit) continue;
    // Usage counts cached files, which the kernel gives back when memory is wanted.
    const std::int64_t used = number_in(cgroup / files.usage).value_or(0) -
                              number_in(cgroup / "memory.stat", files.inactive_cache).value_or(0) -
                              number_in(cgroup / "memory.stat", files.active_cache).value_or(0);
    return *limit - std::max<std::int64_t>(used, 0);
  }
  return std::nullopt;
}

std::optional<std::int64_t> address_space_headroom(const fs::path& root) {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > INT64_MAX) return std::nullopt;
  const std::int64_t used = number_in(root / "proc/self/status", "VmSize:").value_or(0) * kKibibyte;
  return static_cast<std::int64_t>(limit.rlim_cur) - used;
}

}  // namespace

int allowed_cores(const fs::path& root) {
  std::int64_t cores = affinity_cores();
  for (const fs::path& cgroup : cgroup_folders(root, "cpu")) {
    cores = std::min(cores, quota_cores(cgroup).value_or(cores));
  }
  return static_cast<int>(std::max<std::int64_t>(cores, 1));
}

CoreCounters core_counters(const fs::path& root) {
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  const fs::path core = root / "sys/devices/system/cpu" / ("cpu" + std::to_string(sched_getcpu()));
  return {.seconds = now.count(),
          .running = static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
          .queued = queued_seconds(root),
          .throttled = throttled_seconds(root),
          .stolen = stolen_seconds(root),
          .allowed = allowed_cores(root),
          .megahertz = number_at(field(core / "cpufreq/scaling_cur_freq"), 0) / 1e3};
}

std::int64_t free_memory(const fs::path& root) {
  const std::optional<std::int64_t> available = number_in(root / "proc/meminfo", "MemAvailable:");
  std::int64_t bytes =
      available ? *available * kKibibyte : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& cgroup : cgroup_folders(root, "memory")) {
    bytes = std::min(bytes, cgroup_headroom(cgroup).value_or(bytes));
  }
  bytes = std::min(bytes, address_space_headroom(root).value_or(bytes));
  return std::max<std::int64_t>(bytes, 0);
}

std::string processor_name(const fs::path& root) {
  const std::string line = field(root / "proc/cpuinfo", "model name");
  const std::string_view name = trim(std::string_view(line).substr(line.find(':') + 1));
  return name.empty() ? "CPU" : std::string(name);
}

}  // namespace covey::io
