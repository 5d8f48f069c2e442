// Runs a call for each member, on the reference or on the CPU back end.
#include "runners.h"

#include <cstring>
#include <memory>
#include <new>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/flush.h"
#include "kernels/reference/reference.h"

namespace covey::kernels {
namespace {

enum class Order { forwards, backwards };

/// Not rounded up, so that a sanitizer sees the first byte too many.
auto exactly(Index bytes) {
  constexpr std::align_val_t kAlignment{cpu::kScratchAlignment};
  const auto release = [](std::byte* memory) { ::operator delete(memory, kAlignment); };
  return std::unique_ptr<std::byte, decltype(release)>(
      static_cast<std::byte*>(::operator new(bytes, kAlignment)));
}

void run_tiles(const Call& call, Index members, Order order) {
  const cpu::FlushDenormals flush;
  const cpu::Kernel kernel = cpu::choose(call);
  const auto scratch = exactly(kernel.scratch_bytes);
  const auto shared = exactly(kernel.shared_bytes);
  for (Index member = 0; member < members; ++member) {
    const Call own = at_member(call, member);
    std::memset(shared.get(), 0xFF, kernel.shared_bytes);
    for (const cpu::Pass& pass : kernel.passes) {
      for (Index turn = 0; turn < pass.tiles; ++turn) {
        std::memset(scratch.get(), 0xFF, kernel.scratch_bytes);
        const Index tile = order == Order::forwards ? turn : pass.tiles - 1 - turn;
        pass.run(own, tile, {scratch.get(), shared.get()});
      }
    }
  }
}

}  // namespace

void run_reference(const Call& call, Index members) {
  for (Index member = 0; member < members; ++member) reference::run<float>(at_member(call, member));
}

void run_cpu(const Call& call, Index members) { run_tiles(call, members, Order::forwards); }

void run_cpu_backwards(const Call& call, Index members) {
  run_tiles(call, members, Order::backwards);
}

}  // namespace covey::kernels
