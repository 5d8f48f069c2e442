// Cases for jittering and for the region loss.
//
// Edges and anchors are multiples of a 32nd of the image. What decides a box's cell, its anchor or
// whether it is dropped is then exact in floats, so ties occur and must go the reference's way.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {
namespace {

constexpr std::uint32_t kBoxSteps = 32;
constexpr double kLargestOutput = 3;

/// One slot in five is empty, and one box in five is not taught.
OperandCase true_boxes(Index slots, Index classes) {
  return input<float>("boxes", slots * BoxField::count, [classes](const Place& place) {
    RandomStream random(subkey(subkey(place.member, "boxes"), place.index / BoxField::count));
    if (random.below(5) == 0) return 0.0F;
    std::array<float, BoxField::count> box{};
    for (const int low : {BoxField::left, BoxField::top}) {
      const std::uint32_t size = 1 + random.below(1 + random.below(kBoxSteps));
      const std::uint32_t begin = random.below(kBoxSteps + 1 - size);
      box[low] = static_cast<float>(begin) / kBoxSteps;
      box[low + BoxField::right] = static_cast<float>(begin + size) / kBoxSteps;
    }
    box[BoxField::label] = random.below(5) == 0 ? -1.0F : static_cast<float>(random.below(classes));
    return box[place.index % BoxField::count];
  });
}

OperandCase raw_predictions(const RegionShape& shape) {
  return input("output", shape.count(), between(-kLargestOutput, kLargestOutput));
}

/// A third of the predictions have a label.
OperandCase drawn_targets(const RegionShape& shape) {
  const auto fill = [classes = shape.classes](const Place& place) {
    RandomStream& random = *place.random;
    switch (place.index % TargetField::count) {
      case TargetField::label:
        return random.below(3) == 0 ? static_cast<float>(random.below(classes)) : -1.0F;
      case TargetField::width:
      case TargetField::height:
        return between(-2, 2)(place);
      case TargetField::box_weight:
        return between(0, 2)(place);
      default:
        return between(0, 1)(place);
    }
  };
  return input<float>("targets", shape.predictions() * TargetField::count, fill);
}

Judge everywhere_within(double bound) {
  return within([bound](const Evidence& evidence, std::size_t operand) {
    return std::vector<double>(evidence.expected(operand).size(), bound);
  });
}

/// A predicted edge is off by some 16 roundings of the grid's side. Four of them bound a part of a
/// box that may be a 32nd of that side, and that part is in both terms of the IoU. The other fields
/// are exact, but for a quotient and its logarithm, which is below 4.
std::vector<double> target_tolerance(const Evidence& evidence, std::size_t operand) {
  std::vector<double> bounds(evidence.expected(operand).size(),
                             error_of(4 * kFunctionRoundings + 1));
  for (std::size_t i = TargetField::overlap; i < bounds.size(); i += TargetField::count) {
    bounds[i] = error_of(16 * 4 * kBoxSteps * 2);
  }
  return bounds;
}

/// A logarithm of the sum of a prediction's powers is off by so many roundings of 1.
Index roundings_of_classes(const RegionShape& shape) {
  const double largest = 2 * kLargestOutput + std::log(shape.classes);
  return shape.classes + static_cast<Index>(largest + 2) * (kFunctionRoundings + 2);
}

/// A sigmoid is off by a function and two roundings, and may cancel against its target. The three
/// have weights of up to 2, 2 and 5. No term is negative, and at most 256 are added in floats.
std::vector<double> region_loss_tolerance(const Evidence& evidence, std::size_t operand) {
  const RegionShape& shape = std::get<RegionLoss>(evidence.given()).shape;
  const double each = error_of(9 * (kFunctionRoundings + 2) + roundings_of_classes(shape));
  return {each * static_cast<double>(shape.predictions()) / static_cast<double>(shape.rows) +
          evidence.expected(operand).front() * error_of(32)};
}

/// The largest slope is a weight of 2 times an error of 5.
std::vector<double> region_gradient_tolerance(const Evidence& evidence, std::size_t /*operand*/) {
  const auto& args = std::get<RegionLossGradient>(evidence.given());
  const double scale = std::abs(*args.dloss.as<double>()) / static_cast<double>(args.shape.rows);
  const Index roundings = 10 * (kFunctionRoundings + 6) + roundings_of_classes(args.shape);
  std::vector<double> bounds(args.shape.count(), scale * error_of(roundings));
  return bounds;
}

std::string region_words(const RegionShape& shape) {
  return fmt::format("rows={} lines={} positions={} anchors={} classes={}", shape.rows, shape.lines,
                     shape.positions, shape.anchors, shape.classes);
}

std::string jitter_words(const JitterWindow& window) {
  return fmt::format("lines={} positions={} reach={} color={}{}", window.lines, window.positions,
                     window.reach, window.color, window.flip ? " flip" : "");
}

}  // namespace

Case make_case(const JitterImages& args) {
  const Index count = args.batch * args.window.lines * args.window.positions * args.channels;
  // With both factors at 2, a gain of 4 and an offset of 4, the terms add up to 2 * 5 * 4 + 4.
  return {
      fmt::format("batch={} channels={} {}", args.batch, args.channels, jitter_words(args.window)),
      args,
      {input("x", count, between(0, 1)), input("cursor", 1, random_cursor()),
       input("normal", 2 * args.channels, between(-4, 4)),
       output<float>("y", count, everywhere_within(44 * error_of(18)))}};
}

Case make_case(const JitterBoxes& args) {
  const Index slots = args.batch * args.slots;
  return {fmt::format("batch={} slots={} {}", args.batch, args.slots, jitter_words(args.window)),
          args,
          {true_boxes(slots, 3), input("cursor", 1, random_cursor()),
           output<float>("moved", slots * BoxField::count, rounded(1))}};
}

Case make_case(const RegionTargets& args) {
  const RegionShape& shape = args.shape;
  const auto anchor = [shape](const Place& place) {
    const Index cells = place.index < shape.anchors ? shape.positions : shape.lines;
    return static_cast<float>((1 + place.random->below(kBoxSteps / 2)) * cells) / kBoxSteps;
  };
  // The first member is at step 0, and the third far past this.
  OperandCase prior_steps = input("prior_steps", 1, between(1, 20000));
  prior_steps.may_diverge = false;
  return {fmt::format("{} slots={}", region_words(shape), args.slots),
          args,
          {raw_predictions(shape), true_boxes(shape.rows * args.slots, shape.classes),
           input<float>("anchors", 2 * shape.anchors, anchor), input("cursor", 1, random_cursor()),
           prior_steps,
           output<float>("targets", shape.predictions() * TargetField::count,
                         within(target_tolerance))}};
}

Case make_case(const RegionLoss& args) {
  return {region_words(args.shape),
          args,
          {raw_predictions(args.shape), drawn_targets(args.shape),
           output<float>("loss", 1, within(region_loss_tolerance))}};
}

Case make_case(const RegionLossGradient& args) {
  return {
      region_words(args.shape),
      args,
      {raw_predictions(args.shape), drawn_targets(args.shape), input("dloss", 1, between(-2, 2)),
       output<float>("doutput", args.shape.count(), within(region_gradient_tolerance))}};
}

void add_detection_cases(std::vector<Case>& list) {
  list.push_back(make_case(JitterImages{1, 1, {1, 1, 0.45F, 1, true}}));
  list.push_back(make_case(JitterImages{3, 3, {4, 5}}));
  list.push_back(make_case(JitterImages{7, 3, {13, 9, 0.45F, 0.5F, true}}));
  list.push_back(make_case(JitterImages{5, 1, {8, 11, 0.2F, 0.2F, true}}));
  list.push_back(make_case(JitterImages{2, 67, {9, 31, 0.3F, 0.2F}}));  // Two tiles to an image.

  list.push_back(make_case(JitterBoxes{1, 1, {1, 1}}));
  list.push_back(make_case(JitterBoxes{9, 7, {32, 64, 0.45F, 0, true}}));
  list.push_back(make_case(JitterBoxes{19, 30, {37, 23, 0.3F, 0, true}}));

  // On a small grid, many boxes meet in one prediction.
  for (const auto& [shape, slots] : {std::pair<RegionShape, Index>{{1, 1, 1, 1, 1}, 1},
                                     {{3, 2, 2, 2, 1}, 19},
                                     {{2, 3, 5, 3, 21}, 4},
                                     {{3, 7, 4, 7, 3}, 9}}) {
    list.push_back(make_case(RegionTargets{shape, slots}));
    list.push_back(make_case(RegionLoss{shape}));
    list.push_back(make_case(RegionLossGradient{shape}));
  }
}

}  // namespace covey::kernels::cases
