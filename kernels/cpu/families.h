// What the files of CPU kernels share: how they cut work into tiles, and how they are chosen.
#pragma once

#include <algorithm>

#include "kernels/cpu/cpu.h"

namespace covey::kernels::cpu {

Kernel kernel_for(const BatchRows& args);
Kernel kernel_for(const GatherRows& args);
Kernel kernel_for(const GatherBases& args);
Kernel kernel_for(const StoreStep& args);
Kernel kernel_for(const Advance& args);
Kernel kernel_for(const Conv& args);
Kernel kernel_for(const ConvDataGradient& args);
Kernel kernel_for(const ConvWeightGradient& args);
Kernel kernel_for(const Dense& args);
Kernel kernel_for(const DenseDataGradient& args);
Kernel kernel_for(const DenseWeightGradient& args);
Kernel kernel_for(const Unary& args);
Kernel kernel_for(const Binary& args);
Kernel kernel_for(const Broadcast& args);
Kernel kernel_for(const SumRows& args);
Kernel kernel_for(const Join& args);
Kernel kernel_for(const Slice& args);
Kernel kernel_for(const MaxPositions& args);
Kernel kernel_for(const MaxPositionsGradient& args);
Kernel kernel_for(const MeanPositions& args);
Kernel kernel_for(const MeanPositionsGradient& args);
Kernel kernel_for(const OneHot& args);
Kernel kernel_for(const ReverseComplement& args);
Kernel kernel_for(const DropoutMask& args);
Kernel kernel_for(const Loss& args);
Kernel kernel_for(const LossGradient& args);
Kernel kernel_for(const SquaredNorms& args);
Kernel kernel_for(const PrepareUpdate& args);
Kernel kernel_for(const Update& args);
Kernel kernel_for(const MotifScan& args);
Kernel kernel_for(const MotifScanGradient& args);
Kernel kernel_for(const GatherImages& args);
Kernel kernel_for(const AddNoise& args);
Kernel kernel_for(const Leak& args);
Kernel kernel_for(const Transpose& args);
Kernel kernel_for(const Moments& args);
Kernel kernel_for(const TrackMoments& args);
Kernel kernel_for(const BatchNorm& args);
Kernel kernel_for(const BatchNormGradient& args);
Kernel kernel_for(const MaxPool& args);
Kernel kernel_for(const MaxPoolGradient& args);
Kernel kernel_for(const MeanPool& args);
Kernel kernel_for(const MeanPoolGradient& args);
Kernel kernel_for(const SoftmaxLoss& args);
Kernel kernel_for(const SoftmaxLossGradient& args);
Kernel kernel_for(const JitterImages& args);
Kernel kernel_for(const JitterBoxes& args);
Kernel kernel_for(const RegionTargets& args);
Kernel kernel_for(const RegionLoss& args);
Kernel kernel_for(const RegionLossGradient& args);

/// Defines kernel_for(Args) by the `chooser` that was compiled for the processor's vector target.
#define COVEY_EXPORT(Args, chooser) \
  HWY_EXPORT(chooser);              \
  Kernel kernel_for(const Args& args) { return HWY_DYNAMIC_DISPATCH(chooser)(args); }

template <class Args>
void run_tile(void (*function)(const Args&, Index, Memory), const Call& call, Index tile,
              Memory memory) {
  function(std::get<Args>(call), tile, memory);
}

template <class Args>
void run_tile(void (*function)(const Args&, Index, std::byte*), const Call& call, Index tile,
              Memory memory) {
  function(std::get<Args>(call), tile, memory.scratch);
}

/// The Pass for a `void Function(const Args&, Index tile, Memory)`, or for one that takes the
/// scratch alone.
template <auto Function>
Pass pass(Index tiles = 1) {
  return {
      [](const Call& call, Index tile, Memory memory) { run_tile(Function, call, tile, memory); },
      tiles};
}

/// A Kernel of one pass.
template <auto Function>
Kernel kernel(Index tiles = 1, Index scratch_bytes = 0) {
  return {{pass<Function>(tiles)}, scratch_bytes};
}

inline constexpr Index kFloatBytes = sizeof(float);

/// The size of a tile that only streams through memory.
inline constexpr Index kElementsPerTile = 16384;

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
};

inline Range tile_range(Index tile, Index size, Index total) {
  return {tile * size, std::min((tile + 1) * size, total)};
}

inline Index rows_per_tile(Index width) { return std::max<Index>(kElementsPerTile / width, 1); }
inline Index row_tiles(Index rows, Index width) { return ceil_div(rows, rows_per_tile(width)); }

}  // namespace covey::kernels::cpu
