// The reference region loss. As in Darknet, every prediction is first taken for background, and
// each true box then claims one.
#pragma once

#include <cmath>

#include "kernels/reference/loss.h"
#include "kernels/region.h"

namespace covey::kernels::reference {

/// In cells.
template <class Real>
struct CentredBox {
  Real x;
  Real y;
  Real width;
  Real height;

  Real iou(const CentredBox& other) const {
    const Real across = std::min(x + width / 2, other.x + other.width / 2) -
                        std::max(x - width / 2, other.x - other.width / 2);
    const Real down = std::min(y + height / 2, other.y + other.height / 2) -
                      std::max(y - height / 2, other.y - other.height / 2);
    if (across <= 0 || down <= 0) return 0;
    return across * down / (width * height + other.width * other.height - across * down);
  }
};

template <class Real>
CentredBox<Real> predicted_box(const RegionTargets& args, Index prediction) {
  const RegionShape& shape = args.shape;
  const Real* output = args.output.as<Real>() + prediction * shape.width();
  const Real* anchor = args.anchors.as<Real>() + prediction % shape.anchors;
  const Index cell = prediction / shape.anchors;
  return {
      static_cast<Real>(cell % shape.positions) + sigmoid(output[PredictionField::x]),
      static_cast<Real>(cell / shape.positions % shape.lines) + sigmoid(output[PredictionField::y]),
      anchor[0] * std::exp(output[PredictionField::width]),
      anchor[shape.anchors] * std::exp(output[PredictionField::height])};
}

template <class Real>
CentredBox<Real> true_box(const RegionTargets& args, Index slot) {
  const Real* box = args.boxes.as<Real>() + slot * BoxField::count;
  const auto positions = static_cast<Real>(args.shape.positions);
  const auto lines = static_cast<Real>(args.shape.lines);
  return {(box[BoxField::left] + box[BoxField::right]) / 2 * positions,
          (box[BoxField::top] + box[BoxField::bottom]) / 2 * lines,
          (box[BoxField::right] - box[BoxField::left]) * positions,
          (box[BoxField::bottom] - box[BoxField::top]) * lines};
}

template <class Real>
void claim_prediction(const RegionTargets& args, Index slot) {
  const RegionShape& shape = args.shape;
  const CentredBox<Real> truth = true_box<Real>(args, slot);
  const Real label = args.boxes.as<Real>()[slot * BoxField::count + BoxField::label];
  if (!(truth.width > 0 && truth.height > 0 && label >= 0)) return;
  const Real* widths = args.anchors.as<Real>();
  const Real* heights = widths + shape.anchors;
  const auto fit = [&](Index anchor) {
    return CentredBox<Real>{0, 0, truth.width, truth.height}.iou(
        {0, 0, widths[anchor], heights[anchor]});
  };
  Index best = 0;
  for (Index anchor = 1; anchor < shape.anchors; ++anchor) {
    if (fit(anchor) > fit(best)) best = anchor;
  }
  const Index position = std::min(static_cast<Index>(truth.x), shape.positions - 1);
  const Index line = std::min(static_cast<Index>(truth.y), shape.lines - 1);
  const Index cell = (slot / args.slots * shape.lines + line) * shape.positions + position;
  const Index prediction = cell * shape.anchors + best;
  Real* target = args.targets.as<Real>() + prediction * TargetField::count;
  target[TargetField::x] = truth.x - static_cast<Real>(position);
  target[TargetField::y] = truth.y - static_cast<Real>(line);
  target[TargetField::width] = std::log(truth.width / widths[best]);
  target[TargetField::height] = std::log(truth.height / heights[best]);
  target[TargetField::box_weight] =
      2 - truth.width * truth.height / static_cast<Real>(shape.lines * shape.positions);
  target[TargetField::overlap] = predicted_box<Real>(args, prediction).iou(truth);
  target[TargetField::label] = label;
}

template <class Real>
void compute(const RegionTargets& args) {
  const RegionShape& shape = args.shape;
  const bool early = static_cast<Real>(args.cursor.data()->step) < *args.prior_steps.as<Real>();
  for (Index prediction = 0; prediction < shape.predictions(); ++prediction) {
    const Index row = prediction / (shape.predictions() / shape.rows);
    const CentredBox<Real> predicted = predicted_box<Real>(args, prediction);
    Real overlap = 0;
    for (Index slot = row * args.slots; slot < (row + 1) * args.slots; ++slot) {
      overlap = std::max(overlap, predicted.iou(true_box<Real>(args, slot)));
    }
    Real* target = args.targets.as<Real>() + prediction * TargetField::count;
    target[TargetField::x] = target[TargetField::y] = 0.5;
    target[TargetField::width] = target[TargetField::height] = 0;
    target[TargetField::box_weight] = early ? kPriorWeight : 0;
    target[TargetField::overlap] = overlap;
    target[TargetField::label] = -1;
  }
  for (Index slot = 0; slot < shape.rows * args.slots; ++slot) claim_prediction<Real>(args, slot);
}

/// One prediction's loss. Its gradient, times `scale`, goes to `slopes` if that is given.
template <class Real>
Real region_term(const Real* output, const Real* target, Index classes, Real* slopes = nullptr,
                 Real scale = 1) {
  Real loss = 0;
  const auto square = [&](int field, Real weight, Real goal) {
    const bool linear = field == PredictionField::width || field == PredictionField::height;
    const Real value = linear ? output[field] : sigmoid(output[field]);
    loss += weight * (value - goal) * (value - goal) / 2;
    if (slopes != nullptr) {
      slopes[field] = scale * weight * (value - goal) * (linear ? 1 : value * (1 - value));
    }
  };
  const Real box_weight = target[TargetField::box_weight];
  square(PredictionField::x, box_weight, target[TargetField::x]);
  square(PredictionField::y, box_weight, target[TargetField::y]);
  square(PredictionField::width, box_weight, target[TargetField::width]);
  square(PredictionField::height, box_weight, target[TargetField::height]);

  const Real label = target[TargetField::label];
  const Real overlap = target[TargetField::overlap];
  if (label >= 0) {
    square(PredictionField::objectness, kObjectWeight, overlap);
  } else {
    square(PredictionField::objectness, overlap > kSparedOverlap ? 0 : 1, 0);
  }
  const Real* logits = output + PredictionField::classes;
  const Softmax<Real> softmax(logits, classes);
  for (Index i = 0; i < classes; ++i) {
    const bool right = static_cast<Real>(i) == label;
    if (right) loss += std::log(softmax.sum) + (softmax.largest - logits[i]);
    if (slopes == nullptr) continue;
    const Real probability = std::exp(logits[i] - softmax.largest) / softmax.sum;
    slopes[PredictionField::classes + i] = label >= 0 ? scale * (probability - (right ? 1 : 0)) : 0;
  }
  return loss;
}

template <class Real>
void compute(const RegionLoss& args) {
  const RegionShape& shape = args.shape;
  double sum = 0;
  for (Index i = 0; i < shape.predictions(); ++i) {
    sum += region_term(args.output.as<Real>() + i * shape.width(),
                       args.targets.as<Real>() + i * TargetField::count, shape.classes);
  }
  *args.loss.as<Real>() = static_cast<Real>(sum / static_cast<double>(shape.rows));
}

template <class Real>
void compute(const RegionLossGradient& args) {
  const RegionShape& shape = args.shape;
  for (Index i = 0; i < shape.predictions(); ++i) {
    region_term(args.output.as<Real>() + i * shape.width(),
                args.targets.as<Real>() + i * TargetField::count, shape.classes,
                args.doutput.as<Real>() + i * shape.width(),
                *args.dloss.as<Real>() / static_cast<Real>(shape.rows));
  }
}

}  // namespace covey::kernels::reference
