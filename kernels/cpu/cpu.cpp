// Chooses a CPU kernel and the vector target that it runs on.
#include "kernels/cpu/cpu.h"

#include <covey/error.h>
#include <hwy/targets.h>

#include "kernels/cpu/families.h"

namespace covey::kernels::cpu {
namespace {

std::string name_of(std::int64_t target) {
  if (target == HWY_AVX3) return "AVX-512";
  if (target == HWY_SCALAR || target == HWY_EMU128) return "portable";
  return hwy::TargetName(target);
}

/// Read once, so that use_target does not shorten the list.
const std::vector<std::int64_t>& usable_targets() {
  static const std::vector<std::int64_t> usable = hwy::SupportedAndGeneratedTargets();
  return usable;
}

}  // namespace

Kernel choose(const Call& call) {
  return std::visit([](const auto& args) { return kernel_for(args); }, call);
}

void run(const Call& call) {
  const Kernel kernel = choose(call);
  Buffer scratch(kernel.scratch_bytes);
  Buffer shared(kernel.shared_bytes);
  kernel.run(call, {scratch.data(), shared.data()});
}

std::string target() { return name_of(hwy::SupportedAndGeneratedTargets().front()); }

std::vector<std::string> targets() {
  std::vector<std::string> names;
  for (const std::int64_t usable : usable_targets()) names.push_back(name_of(usable));
  return names;
}

void use_target(const std::string& name) {
  for (const std::int64_t usable : usable_targets()) {
    if (name_of(usable) != name) continue;
    hwy::SetSupportedTargetsForTest(usable);
    return;
  }
  throw InputError("this processor has no vector target \"" + name + "\"");
}

}  // namespace covey::kernels::cpu
