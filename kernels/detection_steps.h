// What the CPU and the GPU do for one box or one prediction. These kernels branch on every element
// and are a tiny part of a step, so the back ends share their arithmetic and differ in tiling.
#pragma once

#include <cmath>

#include "kernels/jitter.h"
#include "kernels/region.h"

namespace covey::kernels::detection {

/// A box's extent along one axis.
struct Span {
  float low;
  float high;

  constexpr float size() const { return high - low; }
  constexpr float centre() const { return (low + high) / 2; }
  /// Its size is not positive if they do not meet.
  constexpr Span within(Span other) const {
    return {other.low > low ? other.low : low, other.high < high ? other.high : high};
  }
};

struct Frame {
  Span across;
  Span down;

  constexpr bool has_area() const { return across.size() > 0 && down.size() > 0; }
  constexpr float area() const { return across.size() * down.size(); }
  constexpr Frame within(const Frame& other) const {
    return {across.within(other.across), down.within(other.down)};
  }
  constexpr float iou(const Frame& other) const {
    const Frame both = within(other);
    return both.has_area() ? both.area() / (area() + other.area() - both.area()) : 0;
  }
};

/// A true box on an image of that size.
constexpr Frame frame_of(const float* box, float width, float height) {
  return {{box[BoxField::left] * width, box[BoxField::right] * width},
          {box[BoxField::top] * height, box[BoxField::bottom] * height}};
}

constexpr Span span_of(const Stretched& axis) {
  return {static_cast<float>(axis.begin), static_cast<float>(axis.begin + axis.size)};
}

/// From the image's pixels to shares of the frame.
constexpr Span shown(Span span, const Stretched& axis) {
  const Span frame = span_of(axis);
  const Span inside = axis.mirrored ? Span{frame.high - span.high, frame.high - span.low}
                                    : Span{span.low - frame.low, span.high - frame.low};
  return {inside.low / frame.size(), inside.high / frame.size()};
}

constexpr void move_box(const JitterDraw& draw, const float* box, float* moved) {
  const Frame given =
      frame_of(box, static_cast<float>(draw.across.whole), static_cast<float>(draw.down.whole));
  const Frame seen = given.within({span_of(draw.across), span_of(draw.down)});
  const bool kept = seen.has_area() && seen.area() >= kLeastShown * given.area();
  const Frame result =
      kept ? Frame{shown(seen.across, draw.across), shown(seen.down, draw.down)} : Frame{};
  moved[BoxField::left] = result.across.low;
  moved[BoxField::top] = result.down.low;
  moved[BoxField::right] = result.across.high;
  moved[BoxField::bottom] = result.down.high;
  moved[BoxField::label] = kept ? box[BoxField::label] : 0;
}

/// `sample(channel)` interpolates the image with zeros around it, and `cover` is the weight that
/// falls inside.
template <class Sample>
COVEY_HOST_DEVICE void color_pixel(const JitterDraw& draw, const float* normal, int channels,
                                   float cover, const Sample& sample, float* y) {
  const auto store = [&](int channel, float value) {
    y[channel] = draw.brightness * value * normal[channel] + cover * normal[channels + channel];
  };
  if (channels != 3) {
    for (int channel = 0; channel < channels; ++channel) store(channel, sample(channel));
    return;
  }
  const float red = sample(0);
  const float green = sample(1);
  const float blue = sample(2);
  const float gray = kGrayOfRed * red + kGrayOfGreen * green + kGrayOfBlue * blue;
  store(0, gray + draw.saturation * (red - gray));
  store(1, gray + draw.saturation * (green - gray));
  store(2, gray + draw.saturation * (blue - gray));
}

/// The two pixels that a shown one lies between. One outside the image has no weight, and is moved
/// to where it can be read.
struct Taps {
  std::int32_t first;
  std::int32_t second;
  float first_weight;
  float second_weight;

  constexpr float cover() const { return first_weight + second_weight; }
};

constexpr Taps taps_of(const Stretched& axis, std::int32_t pixel) {
  const Stretched::Source source = axis.source(pixel);
  const bool first = axis.holds(source.before);
  const bool second = axis.holds(source.before + 1);
  return {first ? source.before : 0, second ? source.before + 1 : 0, first ? 1 - source.share : 0,
          second ? source.share : 0};
}

COVEY_HOST_DEVICE inline float logistic(float x) { return 1 / (1 + expf(-x)); }

constexpr int best_anchor(const Frame& box, const float* anchors, int count) {
  const Frame shape{{0, box.across.size()}, {0, box.down.size()}};
  int best = 0;
  float highest = 0;
  for (int anchor = 0; anchor < count; ++anchor) {
    const float iou = shape.iou({{0, anchors[anchor]}, {0, anchors[count + anchor]}});
    if (iou > highest) {
      highest = iou;
      best = anchor;
    }
  }
  return best;
}

/// Whether a centre is in that cell of so many. The far edge belongs to the last.
constexpr bool is_in_cell(float centre, float cell, float cells) {
  return centre >= cell && (centre < cell + 1 || cell + 1 == cells);
}

/// `Number` counts one member's predictions: a GPU divides quickly only in 32 bits.
template <class Number>
COVEY_HOST_DEVICE void find_target(const RegionTargets& args, Index member, Number prediction) {
  const RegionShape& shape = args.shape;
  const auto count = static_cast<int>(shape.anchors);
  const auto anchor = static_cast<int>(prediction % count);
  const Number cell = prediction / count;
  const Number stacked_line = cell / static_cast<Number>(shape.positions);
  const Number row = stacked_line / static_cast<Number>(shape.lines);
  const auto position = static_cast<float>(cell - stacked_line * shape.positions);
  const auto line = static_cast<float>(stacked_line - row * shape.lines);
  const auto positions = static_cast<float>(shape.positions);
  const auto lines = static_cast<float>(shape.lines);

  const float* anchors = args.anchors.of(member);
  const float* output = args.output.of(member) + prediction * shape.width();
  const float x = position + logistic(output[PredictionField::x]);
  const float y = line + logistic(output[PredictionField::y]);
  const float half_width = anchors[anchor] * expf(output[PredictionField::width]) / 2;
  const float half_height = anchors[count + anchor] * expf(output[PredictionField::height]) / 2;
  const Frame predicted{{x - half_width, x + half_width}, {y - half_height, y + half_height}};

  float best_overlap = 0;
  const float* own = nullptr;
  const float* box = args.boxes.of(member) + row * args.slots * BoxField::count;
  for (Index slot = 0; slot < args.slots; ++slot, box += BoxField::count) {
    const Frame truth = frame_of(box, positions, lines);
    if (!truth.has_area()) continue;
    const float overlap = predicted.iou(truth);
    if (overlap > best_overlap) best_overlap = overlap;
    if (is_in_cell(truth.across.centre(), position, positions) &&
        is_in_cell(truth.down.centre(), line, lines) && box[BoxField::label] >= 0 &&
        best_anchor(truth, anchors, count) == anchor) {
      own = box;
    }
  }

  float* target = args.targets.of(member) + Index{prediction} * TargetField::count;
  if (own == nullptr) {
    const auto step = static_cast<float>(args.cursor.of(member)->step);
    target[TargetField::x] = target[TargetField::y] = 0.5F;
    target[TargetField::width] = target[TargetField::height] = 0;
    target[TargetField::box_weight] = step < *args.prior_steps.of(member) ? +kPriorWeight : 0;
    target[TargetField::overlap] = best_overlap;
    target[TargetField::label] = -1;
    return;
  }
  const Frame truth = frame_of(own, positions, lines);
  target[TargetField::x] = truth.across.centre() - position;
  target[TargetField::y] = truth.down.centre() - line;
  target[TargetField::width] = logf(truth.across.size() / anchors[anchor]);
  target[TargetField::height] = logf(truth.down.size() / anchors[count + anchor]);
  target[TargetField::box_weight] = 2 - frame_of(own, 1, 1).area();
  target[TargetField::overlap] = predicted.iou(truth);
  target[TargetField::label] = own[BoxField::label];
}

/// One of a prediction's five squared errors.
struct Miss {
  float weight;
  float error;
  float slope;  ///< Of the error, by the raw output.
};

COVEY_HOST_DEVICE inline Miss miss_of(const float* output, const float* target, int field) {
  if (field == PredictionField::width || field == PredictionField::height) {
    return {target[TargetField::box_weight], output[field] - target[field], 1};
  }
  const float value = logistic(output[field]);
  const float slope = value * (1 - value);
  if (field != PredictionField::objectness) {
    return {target[TargetField::box_weight], value - target[field], slope};
  }
  const float overlap = target[TargetField::overlap];
  if (target[TargetField::label] >= 0) return {kObjectWeight, value - overlap, slope};
  return {overlap > kSparedOverlap ? 0.0F : 1.0F, value, slope};
}

COVEY_HOST_DEVICE inline float log_sum_of_powers(const float* logits, int classes) {
  float largest = logits[0];
  for (int i = 1; i < classes; ++i) largest = fmaxf(largest, logits[i]);
  float sum = 0;
  for (int i = 0; i < classes; ++i) sum += expf(logits[i] - largest);
  return largest + logf(sum);
}

COVEY_HOST_DEVICE inline float loss_of(const RegionLoss& args, Index member, Index prediction) {
  const float* output = args.output.of(member) + prediction * args.shape.width();
  const float* target = args.targets.of(member) + prediction * TargetField::count;
  float loss = 0;
  for (int field = 0; field < PredictionField::classes; ++field) {
    const Miss miss = miss_of(output, target, field);
    loss += miss.weight / 2 * miss.error * miss.error;
  }
  const float label = target[TargetField::label];
  const auto classes = static_cast<int>(args.shape.classes);
  if (!(label >= 0 && label < static_cast<float>(classes))) return loss;
  const float* logits = output + PredictionField::classes;
  return loss + (log_sum_of_powers(logits, classes) - logits[static_cast<int>(label)]);
}

COVEY_HOST_DEVICE inline void find_gradient(const RegionLossGradient& args, Index member,
                                            Index prediction) {
  const float* output = args.output.of(member) + prediction * args.shape.width();
  const float* target = args.targets.of(member) + prediction * TargetField::count;
  float* doutput = args.doutput.of(member) + prediction * args.shape.width();
  const float scale = *args.dloss.of(member) / static_cast<float>(args.shape.rows);
  for (int field = 0; field < PredictionField::classes; ++field) {
    const Miss miss = miss_of(output, target, field);
    doutput[field] = scale * miss.weight * miss.error * miss.slope;
  }
  const float label = target[TargetField::label];
  const auto classes = static_cast<int>(args.shape.classes);
  const float* logits = output + PredictionField::classes;
  float* dlogits = doutput + PredictionField::classes;
  if (!(label >= 0 && label < static_cast<float>(classes))) {
    for (int i = 0; i < classes; ++i) dlogits[i] = 0;
    return;
  }
  const float total = log_sum_of_powers(logits, classes);
  for (int i = 0; i < classes; ++i) {
    dlogits[i] = scale * (expf(logits[i] - total) - (i == static_cast<int>(label) ? 1.0F : 0.0F));
  }
}

}  // namespace covey::kernels::detection
