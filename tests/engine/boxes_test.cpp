// Overlap, anchors, suppression and average precision, against figures worked out on paper.
#include "engine/nn/boxes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace covey::engine {
namespace {

/// Ten by ten, at `left`.
Box square_at(float left, float score = 1, int label = 0) {
  return {left, 0, left + 10, 10, label, score};
}

double map_of(std::vector<Box> found, std::vector<io::TrueBox> truth, int classes = 1) {
  return mean_average_precision({&found, 1}, {&truth, 1}, classes);
}

TEST(Boxes, IouIsTheSharedAreaOverTheJoinedOne) {
  EXPECT_DOUBLE_EQ(iou(square_at(0), square_at(5)), 1.0 / 3);
  EXPECT_EQ(iou(square_at(0), square_at(10)), 0);
  EXPECT_EQ(iou(square_at(0), {20, 20, 30, 30}), 0);
  EXPECT_EQ(iou({}, {}), 0);
  EXPECT_DOUBLE_EQ(shape_iou({2, 8}, {8, 2}), 1.0 / 7);
}

TEST(Boxes, AnchorsFindRareSizesTooInAnyOrder) {
  std::vector<BoxSize> sizes;
  for (const float change : {-1.0F, 0.0F, 1.0F}) {
    sizes.insert(sizes.end(), 30, {10 + change, 10});
    sizes.push_back({100, 20 + change});
    sizes.push_back({30 + change, 100});
  }
  const std::vector<BoxSize> anchors = estimate_anchors(sizes, 3);
  EXPECT_EQ(anchors, (std::vector<BoxSize>{{10, 10}, {100, 20}, {30, 100}}));
  EXPECT_GT(mean_anchor_iou(sizes, anchors), 0.9);
  std::ranges::reverse(sizes);
  EXPECT_EQ(estimate_anchors(sizes, 3), anchors);
}

TEST(Boxes, AnchorsDifferThoughTheBoxesDoNot) {
  const std::vector<BoxSize> sizes{{4, 8}, {4, 8}, {5, 10}};
  const std::vector<BoxSize> anchors = estimate_anchors(sizes, 7);
  ASSERT_EQ(anchors.size(), 7);
  EXPECT_EQ(mean_anchor_iou(sizes, anchors), 1);
  for (std::size_t i = 1; i < anchors.size(); ++i)
    EXPECT_GT(anchors[i].width, anchors[i - 1].width);
}

TEST(Boxes, OnlyAKeptBoxOfTheSameClassSuppressesAnother) {
  const Box best = square_at(0, 0.9F);
  const Box hidden = square_at(3, 0.8F);
  const Box beyond = square_at(6, 0.7F);
  const Box other_class = square_at(0, 0.75F, 1);
  EXPECT_EQ(suppress_overlaps({beyond, other_class, hidden, best}, 0.45),
            (std::vector{best, other_class, beyond}));
}

TEST(Boxes, AveragePrecisionTakesTheBestPrecisionAtEachRecallOrBeyond) {
  // Right, a second claim, right, right; and the fourth box is missed.
  EXPECT_DOUBLE_EQ(
      map_of({square_at(40, 0.6F), square_at(1, 0.9F), square_at(0, 0.8F), square_at(20, 0.7F)},
             {{square_at(0)}, {square_at(20)}, {square_at(40)}, {square_at(60)}}),
      (1 + 0.75 + 0.75) / 4);
  EXPECT_EQ(map_of({{0, 0, 5, 10}}, {{square_at(0)}}), 1);
  EXPECT_EQ(map_of({{0, 0, 4.9F, 10}}, {{square_at(0)}}), 0);
}

TEST(Boxes, DifficultBoxesAndCrowdsCountNeitherWay) {
  const std::vector<io::TrueBox> truth{{square_at(0)},
                                       {square_at(20), true},
                                       {square_at(40), true},
                                       {{100, 0, 200, 50}, true, true}};
  EXPECT_EQ(map_of({square_at(20), square_at(21), square_at(150), square_at(0, 0.5F)}, truth), 1);
  EXPECT_EQ(map_of({square_at(198), square_at(0, 0.5F)}, truth), 0.5);
}

TEST(Boxes, AClassWithoutBoxesStaysOutOfTheMean) {
  EXPECT_EQ(map_of({square_at(0), square_at(0, 1, 2)}, {{square_at(0)}, {square_at(0, 1, 1)}}, 3),
            0.5);
  EXPECT_TRUE(std::isnan(map_of({square_at(0)}, {})));
}

}  // namespace
}  // namespace covey::engine
