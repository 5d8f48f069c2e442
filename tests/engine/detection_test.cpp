// The region loss and its gradient, jitter, and the input size that boxes call for.
#include <cmath>

#include "engine/tasks/box_rows.h"
#include "rig.h"

namespace covey::engine {
namespace {

using kernels::BoxField;
using kernels::TargetField;
using ::testing::DoubleNear;
using ::testing::Pointwise;

/// Two images on a grid of 2x3 with two anchors. The first has two boxes to learn, one that is
/// difficult and an empty slot; the second has no object.
Tensor targets_for(Rig& rig, Tensor output, double prior_steps) {
  std::vector<double> boxes{0.1, 0.1, 0.4, 0.5, 0, 0.3, 0.2, 1, 1, 2, 0.66, 0, 1, 0.5, -1};
  boxes.resize(2 * 4 * BoxField::count);
  return region_targets(output, reshape(rig.numbers(boxes), {2, 4, BoxField::count}),
                        rig.numbers({1, 2, 1, 1.5}), rig.graph().scalar(prior_steps));
}

Shape output_shape() { return {2, 2, 3, 2, 5 + 3}; }

// The targets follow the output but are constants of the gradient, as in Darknet. So the gradient
// comes from the graph that trains, and the differences from one whose targets are fixed numbers.
TEST(RegionLoss, HasTheGradientOfFiniteDifferencesAtItsOwnTargets) {
  constexpr double kStep = 1e-5;
  for (const double prior_steps : {0, 1}) {
    Rig live;
    const Tensor output = live.input(output_shape()) * 0.2;  // Near enough to find a box.
    const Tensor targets = targets_for(live, output, prior_steps);
    const Shape shape = targets.shape();
    live.finish(targets, region_loss(output, targets) * 3);
    const std::vector<double> weights = live.weights();
    const Rig::Outcome found = live.run_reference(weights);

    int taught = 0;
    int spared = 0;
    for (std::size_t i = 0; i < found.output.size(); i += TargetField::count) {
      const bool has_label = found.output[i + TargetField::label] >= 0;
      taught += has_label ? 1 : 0;
      spared += !has_label && found.output[i + TargetField::overlap] > 0.6 ? 1 : 0;
    }
    ASSERT_EQ(taught, 2);
    ASSERT_GT(spared, 0) << "a term of the loss is not checked";

    Rig fixed;
    const Tensor same = fixed.input(output_shape()) * 0.2;
    const Tensor loss = region_loss(same, reshape(fixed.numbers(found.output), shape)) * 3;
    fixed.finish(loss, loss);
    for (Index i = 0; i < element_count(output_shape()); ++i) {
      const auto loss_at = [&](double shift) {
        std::vector<double> shifted = weights;
        shifted[i] += shift;
        return fixed.run_reference(shifted).output.front();
      };
      EXPECT_NEAR(found.gradients[i], (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep), 1e-8) << i;
    }
    EXPECT_THAT(live.run_tuned().gradients, Pointwise(DoubleNear(1e-5), found.gradients));
  }
}

// An output of zeros predicts each anchor in the middle of its cell, with an objectness of a half.
TEST(RegionLoss, IsDarknetsOnAnOutputOfZeros) {
  Rig rig;
  const Tensor output = rig.input(output_shape()) * 0;
  const Tensor loss = region_loss(output, targets_for(rig, output, 1));
  rig.finish(loss, loss);

  const auto taught = [](double x, double y, double width, double height, double area, double iou) {
    const double errors = std::pow(x - 0.5, 2) + std::pow(y - 0.5, 2) +
                          std::pow(std::log(width), 2) + std::pow(std::log(height), 2);
    return (2 - area) * errors / 2 + 5 * std::pow(0.5 - iou, 2) / 2 + std::log(3);
  };
  // In cells, the boxes are 0.9 x 0.8 at (0.75, 0.6), and 2.1 x 1.6 at (1.95, 1.2).
  const double first = taught(0.75, 0.6, 0.9, 0.8, 0.12, 0.56 / (1 + 0.72 - 0.56));
  const double second = taught(0.95, 0.2, 2.1 / 2, 1.6 / 1.5, 0.56, 2.0 / (3 + 3.36 - 2));
  // Of the 22 other predictions, one finds the difficult box.
  const double background = 21 * 0.25 / 2;
  EXPECT_NEAR(rig.run_reference(rig.weights()).output.front(), (first + second + background) / 2,
              1e-12);
}

// Each image is 1 inside its box and 0 elsewhere, so its mean and its centre of mass give the box.
TEST(Jitter, KeepsEachBoxOnItsObject) {
  constexpr Index kRows = 64;
  constexpr Index kSide = 40;
  std::vector<double> pixels;
  std::vector<double> boxes;
  for (Index row = 0; row < kRows; ++row) {
    for (Index i = 0; i < kSide * kSide; ++i)
      pixels.push_back(i % kSide >= 4 && i % kSide < 14 && i / kSide >= 12 && i / kSide < 32);
    boxes.insert(boxes.end(), {0.1, 0.3, 0.35, 0.8, 7});
  }
  const kernels::JitterWindow window{
      .lines = kSide, .positions = kSide, .reach = 0.4F, .flip = true};
  Rig rig;
  const Tensor images = jitter_images(reshape(rig.numbers(pixels), {kRows, kSide, kSide, 1}),
                                      window, rig.numbers({1, 0}));
  const Tensor moved = jitter_boxes(reshape(rig.numbers(boxes), {kRows, 1, 5}), window);
  rig.finish(join({reshape(moved, {kRows, -1}), reshape(images, {kRows, -1})}), rig.input({}));
  const std::vector<double> results = rig.run_tuned().output;

  int dropped = 0;
  int clipped = 0;
  int mirrored = 0;
  for (Index row = 0; row < kRows; ++row) {
    const double* box = &results[row * (BoxField::count + kSide * kSide)];
    if (box[BoxField::label] != 7) {
      EXPECT_EQ(box[BoxField::right], 0);
      ++dropped;
      continue;
    }
    clipped += box[BoxField::left] == 0 || box[BoxField::right] == 1 ? 1 : 0;
    mirrored += box[BoxField::left] + box[BoxField::right] > 1 ? 1 : 0;
    double mass = 0;
    double across = 0;
    double down = 0;
    for (Index line = 0; line < kSide; ++line) {
      for (Index position = 0; position < kSide; ++position) {
        const double value = box[BoxField::count + line * kSide + position];
        mass += value;
        across += value * (position + 0.5) / kSide;
        down += value * (line + 0.5) / kSide;
      }
    }
    EXPECT_NEAR(across / mass, (box[BoxField::left] + box[BoxField::right]) / 2, 0.25 / kSide);
    EXPECT_NEAR(down / mass, (box[BoxField::top] + box[BoxField::bottom]) / 2, 0.25 / kSide);
    const double area =
        (box[BoxField::right] - box[BoxField::left]) * (box[BoxField::bottom] - box[BoxField::top]);
    EXPECT_NEAR(mass / (kSide * kSide), area, 0.06 * area);
  }
  EXPECT_GT(dropped, 0);
  EXPECT_GT(clipped, 0);
  EXPECT_GT(mirrored, kRows / 4);
  EXPECT_LT(mirrored, kRows * 3 / 4);
}

TEST(BoxRows, CallForALargerInputOnlyIfAClassIsSmall) {
  const auto side_with = [](float small, bool difficult) {
    BoxRows rows{.sizes = {{1000, 1000}}, .boxes = {std::vector(9, io::TrueBox{{0, 0, 500, 900}})}};
    rows.boxes[0].push_back({{0, 0, small, small, 1}, difficult});
    return side_for(rows);
  };
  EXPECT_EQ(side_with(50, false), 224);
  EXPECT_EQ(side_with(30, false), 352);
  EXPECT_EQ(side_with(2, false), 608);
  EXPECT_EQ(side_with(2, true), 224);
}

}  // namespace
}  // namespace covey::engine
