// Runs the CPU kernels for covey-bench as the executor does, on one thread.

#include <chrono>
#include <memory>

#include "bench/kernels/cpu_roofs.h"
#include "bench/kernels/device.h"
#include "kernels/cases/memory.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/flush.h"

namespace covey::bench {
namespace {

namespace cases = kernels::cases;
namespace cpu = kernels::cpu;

std::vector<cases::Values> draw_pack(const cases::Case& test, Index members) {
  std::vector<cases::Values> values;
  values.reserve(members);
  for (Index member = 0; member < members; ++member) values.push_back(draw(test, member));
  return values;
}

class CpuPack {
 public:
  CpuPack(const cases::Case& test, Index members)
      : memory_(test, draw_pack(test, members), cases::Placement::aligned),
        kernel_(cpu::choose(memory_.launch().call)),
        scratch_(kernel_.scratch_bytes),
        shared_(kernel_.shared_bytes) {
    for (Index member = 0; member < members; ++member) {
      members_.push_back(at_member(memory_.launch().call, member));
    }
    seconds(1);  // Brings the operands into the cache.
  }

  double seconds(Index runs) {
    // The executor sets the floating-point mode once for many steps, so that is not timed.
    const cpu::FlushDenormals flush;
    const auto start = std::chrono::steady_clock::now();
    for (Index run = 0; run < runs; ++run) {
      for (const kernels::Call& call : members_)
        kernel_.run(call, {scratch_.data(), shared_.data()});
    }
    const std::chrono::duration<double> all = std::chrono::steady_clock::now() - start;
    return all.count() / static_cast<double>(runs);
  }

 private:
  cases::PackMemory memory_;
  cpu::Kernel kernel_;
  cpu::Buffer scratch_;
  cpu::Buffer shared_;
  std::vector<kernels::Call> members_;
};

std::vector<Contender> contenders(const Workload& workload, Index members) {
  const auto prepare = [&workload, members = std::max<Index>(members, 1)] {
    const auto pack = std::make_shared<CpuPack>(workload.test, members);
    return Timing{.members = members, .roof = workload.roof, .seconds = [pack](Index runs) {
                    return pack->seconds(runs);
                  }};
  };
  return {{"", prepare}};
}

}  // namespace

Device cpu_device(const std::string& target) {
  if (!target.empty()) cpu::use_target(target);
  return {
      .description = "one CPU core, " + cpu::target(), .contenders = contenders, .peak = cpu_peak};
}

}  // namespace covey::bench
