// Limits read from a made-up /proc and /sys.
#include "io/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <thread>

#include "fixture.h"

namespace covey::io {
namespace {

class Machine : public FileTest {
 protected:
  Machine() { folder.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    1000 kB\n"); }

  int cores() const { return allowed_cores(folder.path()); }
  std::int64_t memory() const { return free_memory(folder.path()); }
};

TEST_F(Machine, CoresFollowTheAffinityMask) {
  int found = 0;
  std::jthread([&] {
    cpu_set_t mask{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &mask);
    if (sched_setaffinity(0, sizeof mask, &mask) == 0) found = cores();
  }).join();
  EXPECT_EQ(found, 1);
}

TEST_F(Machine, AQuotaIsRoundedUpAndMayBeSetOnAnAncestor) {
  const int all = cores();
  folder.write("proc/self/cgroup", "0::/jobs/7\n");
  folder.write("sys/fs/cgroup/jobs/7/cpu.max", "max 100000\n");
  EXPECT_EQ(cores(), all);
  folder.write("sys/fs/cgroup/jobs/cpu.max", "110000 100000\n");
  EXPECT_EQ(cores(), std::min(all, 2));
  folder.write("sys/fs/cgroup/cpu.max", "20000 100000\n");
  EXPECT_EQ(cores(), 1);
}

TEST_F(Machine, MemoryIsWhatTheCgroupLeavesWithoutItsCache) {
  folder.write("sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(memory(), 1024000);
  folder.write("sys/fs/cgroup/memory.max", "5000\n");
  folder.write("sys/fs/cgroup/memory.current", "6000\n");
  EXPECT_EQ(memory(), 0);
  folder.write("sys/fs/cgroup/memory.stat", "anon 3000\ninactive_file 2000\nactive_file 1000\n");
  EXPECT_EQ(memory(), 2000);
}

TEST_F(Machine, CgroupsOfVersionOneCountToo) {
  const int all = cores();
  folder.write("proc/self/cgroup", "4:memory:/job\n3:cpuset:/other\n2:cpu,cpuacct:/job\n");
  folder.write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  folder.write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cores(), all);
  folder.write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "100000\n");
  EXPECT_EQ(cores(), 1);
  folder.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  folder.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
  folder.write("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "1000\n");
  EXPECT_EQ(memory(), 4000);
}

TEST_F(Machine, MemoryIsWhatTheAddressSpaceLimitLeaves) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &before), 0);
  // So high that it hinders nothing, a sanitizer's shadow memory included.
  const rlimit limit{std::min(before.rlim_cur, rlim_t{1} << 50U), before.rlim_max};
  folder.write("proc/self/status",
               "VmSize:\t" + std::to_string(limit.rlim_cur / 1024 - 3) + " kB\n");
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  EXPECT_EQ(memory() / 1024, 3);
  setrlimit(RLIMIT_AS, &before);
}

TEST_F(Machine, CountsTheTimeThatItsThreadsWereKeptFromTheCores) {
  const CoreCounters none = core_counters(folder.path());
  EXPECT_EQ(none.queued + none.throttled + none.stolen + none.megahertz, 0);

  folder.write("proc/self/task/7/schedstat", "9000000000 1500000000 12\n");
  folder.write("proc/self/task/8/schedstat", "9000000000 500000000 12\n");
  folder.write("proc/stat", "cpu  1 2 3 4 5 6 7 " + std::to_string(6 * sysconf(_SC_CLK_TCK)) +
                                " 9 10\ncpu0 1\ncpu1 1\nintr 5\n");
  for (int core = 0; core < sysconf(_SC_NPROCESSORS_CONF); ++core) {
    folder.write("sys/devices/system/cpu/cpu" + std::to_string(core) + "/cpufreq/scaling_cur_freq",
                 "1200000\n");
  }
  const CoreCounters counters = core_counters(folder.path());
  EXPECT_EQ(counters.queued, 2);
  EXPECT_EQ(counters.stolen, 3);
  EXPECT_EQ(counters.megahertz, 1200);
}

TEST_F(Machine, CountsThrottlingInCgroupsOfBothVersions) {
  folder.write("proc/self/cgroup", "0::/jobs/7\n");
  folder.write("sys/fs/cgroup/jobs/cpu.stat", "nr_throttled 9\nthrottled_usec 2500000\n");
  EXPECT_EQ(core_counters(folder.path()).throttled, 2.5);
  folder.write("proc/self/cgroup", "2:cpu,cpuacct:/job\n");
  folder.write("sys/fs/cgroup/cpu/job/cpu.stat", "nr_throttled 9\nthrottled_time 4000000000\n");
  EXPECT_EQ(core_counters(folder.path()).throttled, 4);
}

TEST_F(Machine, TheProcessorHasANameEvenWhereNoneCanBeRead) {
  EXPECT_EQ(processor_name(folder.path()), "CPU");
  folder.write("proc/cpuinfo", "model\t\t: 85\nmodel name\t: Example @ 2.00GHz\n");
  EXPECT_EQ(processor_name(folder.path()), "Example @ 2.00GHz");
}

}  // namespace
}  // namespace covey::io
