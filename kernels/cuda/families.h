// The choosers that the files of CUDA kernels define, one for each kernel of Call.
#pragma once

#include "kernels/cuda/cuda.h"

namespace covey::kernels::cuda {

Kernel kernel_for(const BatchRows& args, const Target& target);
Kernel kernel_for(const GatherRows& args, const Target& target);
Kernel kernel_for(const GatherBases& args, const Target& target);
Kernel kernel_for(const StoreStep& args, const Target& target);
Kernel kernel_for(const Advance& args, const Target& target);
Kernel kernel_for(const Conv& args, const Target& target);
Kernel kernel_for(const ConvDataGradient& args, const Target& target);
Kernel kernel_for(const ConvWeightGradient& args, const Target& target);
Kernel kernel_for(const Dense& args, const Target& target);
Kernel kernel_for(const DenseDataGradient& args, const Target& target);
Kernel kernel_for(const DenseWeightGradient& args, const Target& target);
Kernel kernel_for(const Unary& args, const Target& target);
Kernel kernel_for(const Binary& args, const Target& target);
Kernel kernel_for(const Broadcast& args, const Target& target);
Kernel kernel_for(const SumRows& args, const Target& target);
Kernel kernel_for(const Join& args, const Target& target);
Kernel kernel_for(const Slice& args, const Target& target);
Kernel kernel_for(const MaxPositions& args, const Target& target);
Kernel kernel_for(const MaxPositionsGradient& args, const Target& target);
Kernel kernel_for(const MeanPositions& args, const Target& target);
Kernel kernel_for(const MeanPositionsGradient& args, const Target& target);
Kernel kernel_for(const OneHot& args, const Target& target);
Kernel kernel_for(const ReverseComplement& args, const Target& target);
Kernel kernel_for(const DropoutMask& args, const Target& target);
Kernel kernel_for(const Loss& args, const Target& target);
Kernel kernel_for(const LossGradient& args, const Target& target);
Kernel kernel_for(const SquaredNorms& args, const Target& target);
Kernel kernel_for(const PrepareUpdate& args, const Target& target);
Kernel kernel_for(const Update& args, const Target& target);
Kernel kernel_for(const MotifScan& args, const Target& target);
Kernel kernel_for(const MotifScanGradient& args, const Target& target);
Kernel kernel_for(const GatherImages& args, const Target& target);
Kernel kernel_for(const AddNoise& args, const Target& target);
Kernel kernel_for(const Leak& args, const Target& target);
Kernel kernel_for(const Transpose& args, const Target& target);
Kernel kernel_for(const Moments& args, const Target& target);
Kernel kernel_for(const TrackMoments& args, const Target& target);
Kernel kernel_for(const BatchNorm& args, const Target& target);
Kernel kernel_for(const BatchNormGradient& args, const Target& target);
Kernel kernel_for(const MaxPool& args, const Target& target);
Kernel kernel_for(const MaxPoolGradient& args, const Target& target);
Kernel kernel_for(const MeanPool& args, const Target& target);
Kernel kernel_for(const MeanPoolGradient& args, const Target& target);
Kernel kernel_for(const SoftmaxLoss& args, const Target& target);
Kernel kernel_for(const SoftmaxLossGradient& args, const Target& target);
Kernel kernel_for(const JitterImages& args, const Target& target);
Kernel kernel_for(const JitterBoxes& args, const Target& target);
Kernel kernel_for(const RegionTargets& args, const Target& target);
Kernel kernel_for(const RegionLoss& args, const Target& target);
Kernel kernel_for(const RegionLossGradient& args, const Target& target);

}  // namespace covey::kernels::cuda
