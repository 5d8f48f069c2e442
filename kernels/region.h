// The region loss of YOLOv2 (Redmon and Farhadi 2017), with Darknet's weights.
//
// Each anchor of each cell of a grid makes one prediction. RegionTargets decides what each should
// be. The loss and its gradient then take those targets as constants.
#pragma once

#include "kernels/cursor.h"
#include "kernels/view.h"

namespace covey::kernels {

/// A true box, in shares of the image's sides. One without an area is an empty slot. One with a
/// negative label is not taught, but spares the predictions that find it.
struct BoxField {
  enum : int { left, top, right, bottom, label, count };
};

/// A prediction. In cells, its box has the centre cell + sigmoid(x, y) and the size
/// anchor * exp(width, height). A logit for each class follows.
struct PredictionField {
  enum : int { x, y, width, height, objectness, classes };
};

/// What a prediction should be. `x` and `y` are within the cell, and the sizes are logarithms.
struct TargetField {
  enum : int { x, y, width, height, box_weight, overlap, label, count };
};

static_assert(int{TargetField::height} == PredictionField::height, "a box has the same places");

inline constexpr float kObjectWeight = 5;
inline constexpr float kPriorWeight = 0.01F;
/// A prediction that overlaps a true box by more than this is not blamed for its objectness.
inline constexpr float kSparedOverlap = 0.6F;

struct RegionShape {
  Index rows = 0;
  Index lines = 0;  ///< Of the grid.
  Index positions = 0;
  Index anchors = 0;
  Index classes = 0;

  constexpr Index predictions() const { return rows * lines * positions * anchors; }
  constexpr Index width() const { return PredictionField::classes + classes; }
  constexpr Index count() const { return predictions() * width(); }
  bool operator==(const RegionShape&) const = default;
};

/// A true box goes to the cell of its centre, and there to the first anchor of the best IoU in
/// shape. Of two boxes that go to one prediction, the later stays. That prediction's target is the
/// box, with the box_weight 2 - its share of the image's area, the IoU that the prediction reaches
/// as the overlap, and its label.
///
/// Any other has its anchor for a target, with kPriorWeight in the first prior_steps and 0 after
/// them; its best IoU with any true box; and the label -1.
struct RegionTargets {
  static constexpr const char* name = "region_targets";

  RegionShape shape{};
  Index slots = 0;
  In<float> output{};   ///< [rows, lines, positions, anchors, width]
  In<float> boxes{};    ///< [rows, slots, BoxField::count]
  In<float> anchors{};  ///< [2, anchors]: the widths and then the heights, in cells.
  In<Cursor> cursor{};
  In<float> prior_steps{};  ///< [1]
  Out<float> targets{};     ///< [rows, lines, positions, anchors, TargetField::count]

  auto operands() { return std::tie(output, boxes, anchors, cursor, prior_steps, targets); }
  Index flops() const { return shape.predictions() * (20 + 16 * slots); }
  bool operator==(const RegionTargets&) const = default;
};

/// The sum over all predictions, divided by the rows, of
///   box_weight / 2 * the squared errors of sigmoid(x), sigmoid(y), width and height;
///   with a label, kObjectWeight / 2 * (sigmoid(objectness) - overlap)^2 and the cross-entropy;
///   without one, sigmoid(objectness)^2 / 2, unless the overlap is above kSparedOverlap.
struct RegionLoss {
  static constexpr const char* name = "region_loss";

  RegionShape shape{};
  In<float> output{};
  In<float> targets{};
  Out<float> loss{};  ///< [1]

  auto operands() { return std::tie(output, targets, loss); }
  Index flops() const { return 30 * shape.predictions(); }
  bool operator==(const RegionLoss&) const = default;
};

/// The gradient with respect to the output.
struct RegionLossGradient {
  static constexpr const char* name = "region_loss_gradient";

  RegionShape shape{};
  In<float> output{};
  In<float> targets{};
  In<float> dloss{};  ///< [1]
  Out<float> doutput{};

  auto operands() { return std::tie(output, targets, dloss, doutput); }
  Index flops() const { return 30 * shape.predictions() + shape.count(); }
  bool operator==(const RegionLossGradient&) const = default;
};

}  // namespace covey::kernels
