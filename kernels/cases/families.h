// A case for any kernel at any size, and each family's part of the seeded list.
#pragma once

#include "kernels/cases/case.h"
#include "kernels/cases/fill.h"

namespace covey::kernels::cases {

/// Describes the operands of a call whose sizes are set.
Case make_case(const BatchRows& args, Index list_count);
Case make_case(const GatherRows& args, Index table_rows);
Case make_case(const GatherBases& args, Index table_rows, Variant variant = {});
Case make_case(const StoreStep& args);
Case make_case(const Advance& args, bool with_loss);
Case make_case(const Conv& args, Variant variant = {});
Case make_case(const ConvDataGradient& args, Variant variant = {});
Case make_case(const ConvWeightGradient& args, Variant variant = {});
Case make_case(const Dense& args, Variant variant = {});
Case make_case(const DenseDataGradient& args, Variant variant = {});
Case make_case(const DenseWeightGradient& args, Variant variant = {});
Case make_case(const MotifScan& args, Variant variant = {});
Case make_case(const MotifScanGradient& args, Variant variant = {});
Case make_case(const OneHot& args);
Case make_case(const ReverseComplement& args, Variant variant = {});
Case make_case(const MaxPositions& args, Variant variant = {});
Case make_case(const MaxPositionsGradient& args);
Case make_case(const MeanPositions& args, Variant variant = {});
Case make_case(const MeanPositionsGradient& args, Variant variant = {});
Case make_case(const Unary& args, Variant variant = {});
Case make_case(const Binary& args, Variant variant = {});
Case make_case(const Broadcast& args);
Case make_case(const SumRows& args, Variant variant = {});
Case make_case(const Join& args);
Case make_case(const Slice& args);
Case make_case(const DropoutMask& args, float rate);
Case make_case(const Loss& args, Variant variant = {});
Case make_case(const LossGradient& args, Variant variant = {});
Case make_case(const GatherImages& args, Variant variant = {});
Case make_case(const AddNoise& args);
Case make_case(const Leak& args, Variant variant = {});
Case make_case(const Transpose& args);
Case make_case(const Moments& args, Variant variant = {});
Case make_case(const TrackMoments& args);
Case make_case(const BatchNorm& args, Variant variant = {});
Case make_case(const BatchNormGradient& args, Variant variant = {});
Case make_case(const MaxPool& args, Variant variant = {});
Case make_case(const MaxPoolGradient& args, Variant variant = {});
Case make_case(const MeanPool& args, Variant variant = {});
Case make_case(const MeanPoolGradient& args, Variant variant = {});
Case make_case(const SoftmaxLoss& args, Variant variant = {});
Case make_case(const SoftmaxLossGradient& args, Variant variant = {});
Case make_case(const JitterImages& args);
Case make_case(const JitterBoxes& args);
Case make_case(const RegionTargets& args);
Case make_case(const RegionLoss& args);
Case make_case(const RegionLossGradient& args);

/// The members take the settings in turn.
Case make_case(const SquaredNorms& args, const std::vector<OptimizerSettings>& settings,
               Variant variant = {});
Case make_case(const PrepareUpdate& args, const std::vector<OptimizerSettings>& settings,
               Index step);
Case make_case(const Update& args, const std::vector<OptimizerSettings>& settings, Index step);

void add_batch_cases(std::vector<Case>& list);
void add_conv_cases(std::vector<Case>& list);
void add_cursor_cases(std::vector<Case>& list);
void add_dense_cases(std::vector<Case>& list);
void add_detection_cases(std::vector<Case>& list);
void add_dropout_cases(std::vector<Case>& list);
void add_elementwise_cases(std::vector<Case>& list);
void add_image_input_cases(std::vector<Case>& list);
void add_layout_cases(std::vector<Case>& list);
void add_loss_cases(std::vector<Case>& list);
void add_norm_cases(std::vector<Case>& list);
void add_optimizer_cases(std::vector<Case>& list);
void add_pool_cases(std::vector<Case>& list);
void add_scan_cases(std::vector<Case>& list);
void add_sequence_cases(std::vector<Case>& list);
void add_window_pool_cases(std::vector<Case>& list);

}  // namespace covey::kernels::cases
