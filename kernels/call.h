// A call of any kernel: the one list of kernels that every back end must implement.
#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "kernels/batch.h"
#include "kernels/conv.h"
#include "kernels/cursor.h"
#include "kernels/dense.h"
#include "kernels/dropout.h"
#include "kernels/elementwise.h"
#include "kernels/image.h"
#include "kernels/jitter.h"
#include "kernels/layout.h"
#include "kernels/loss.h"
#include "kernels/norm.h"
#include "kernels/optimizer.h"
#include "kernels/pool.h"
#include "kernels/region.h"
#include "kernels/scan.h"
#include "kernels/sequence.h"
#include "kernels/window_pool.h"

namespace covey::kernels {

using Call = std::variant<BatchRows, GatherRows, GatherBases, StoreStep, Advance,       //
                          Conv, ConvDataGradient, ConvWeightGradient,                   //
                          Dense, DenseDataGradient, DenseWeightGradient,                //
                          MotifScan, MotifScanGradient, OneHot, ReverseComplement,      //
                          MaxPositions, MaxPositionsGradient,                           //
                          MeanPositions, MeanPositionsGradient,                         //
                          Unary, Binary, Broadcast, SumRows, Join, Slice, DropoutMask,  //
                          GatherImages, AddNoise, Leak, Transpose,                      //
                          Moments, TrackMoments, BatchNorm, BatchNormGradient,          //
                          MaxPool, MaxPoolGradient, MeanPool, MeanPoolGradient,         //
                          SoftmaxLoss, SoftmaxLossGradient,                             //
                          JitterImages, JitterBoxes,                                    //
                          RegionTargets, RegionLoss, RegionLossGradient,                //
                          Loss, LossGradient, SquaredNorms, PrepareUpdate, Update>;

/// Where one operand lies, whatever its type.
struct Operand {
  void* address = nullptr;
  Index member_stride = 0;  ///< In bytes.
};

std::string_view name(const Call& call);
Index flops(const Call& call);

/// Points the call's views at memory, in the order of its operands(). Throws if the counts differ.
void bind(Call& call, std::span<const Operand> operands);

/// The call with every view moved on to that member.
Call at_member(Call call, Index member);

}  // namespace covey::kernels
