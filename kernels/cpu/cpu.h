// The tuned CPU kernels, for the best vector target that the processor has.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "kernels/call.h"

namespace covey::kernels::cpu {

inline constexpr std::size_t kScratchAlignment = 64;

/// What a tile may write beside its outputs. Both are aligned, and start out holding anything.
struct Memory {
  std::byte* scratch = nullptr;  ///< The tile's own.
  std::byte* shared = nullptr;   ///< The call's: what one pass leaves for the next.
};

/// Work cut into tiles. Tiles write disjoint memory and depend on the call's sizes alone, so they
/// may run in any order and on any threads with the same result.
struct Pass {
  /// Computes one tile for the call's first member.
  void (*run)(const Call& call, Index tile, Memory memory) = nullptr;
  Index tiles = 1;
};

/// Passes, each of which ends before the next begins: such as pack, multiply and add up.
struct Kernel {
  std::vector<Pass> passes{};
  Index scratch_bytes = 0;
  Index shared_bytes = 0;

  /// All tiles in turn.
  void run(const Call& call, Memory memory) const {
    for (const Pass& pass : passes) {
      for (Index tile = 0; tile < pass.tiles; ++tile) pass.run(call, tile, memory);
    }
  }
};

/// Zeroed bytes that are aligned for any vector.
class Buffer {
 public:
  explicit Buffer(Index bytes = 0) : lines_(ceil_div(bytes, kScratchAlignment)) {}
  std::byte* data() { return reinterpret_cast<std::byte*>(lines_.data()); }

 private:
  struct alignas(kScratchAlignment) Line {
    std::array<std::byte, kScratchAlignment> bytes;
  };
  std::vector<Line> lines_;
};

/// Chooses by the call's sizes; its views need not be bound yet.
Kernel choose(const Call& call);

/// Chooses, and runs on this thread with memory of its own.
void run(const Call& call);

/// The vector target in use: "AVX-512", "AVX2", "NEON" or "portable".
std::string target();

/// The targets that this build and this processor both have, best first.
std::vector<std::string> targets();

/// For tests and benchmarks: makes the whole process use one of targets() in later choices.
void use_target(const std::string& name);

}  // namespace covey::kernels::cpu
