// What a detector needs to know of boxes: overlap, anchors, suppression and average precision.
#pragma once

#include <covey/boxes.h>

#include <span>
#include <vector>

#include "io/boxes/boxes.h"

namespace covey::engine {

/// The intersection over the union; 0 if either box has no area.
double iou(const Box& a, const Box& b);

/// In any one unit.
struct BoxSize {
  float width = 0;
  float height = 0;

  bool operator==(const BoxSize&) const = default;
};

/// The IoU of two boxes with one centre.
double shape_iou(BoxSize a, BoxSize b);

/// Exactly `count` sizes that cover the given ones well, smallest first: k-means with 1 - IoU as
/// the distance. The order of `sizes` does not matter; there must be one at least, and each must
/// have an area. With fewer distinct sizes than anchors, each size is an anchor, and the other
/// anchors are larger and smaller copies, so that no two are equal.
std::vector<BoxSize> estimate_anchors(std::span<const BoxSize> sizes, int count);

/// The mean over the sizes of the IoU with the best anchor.
double mean_anchor_iou(std::span<const BoxSize> sizes, std::span<const BoxSize> anchors);

/// Non-maximum suppression: drops each box whose IoU with a better one of its class, itself kept,
/// is above `most_iou`. The rest come best first, and equal scores keep their order.
std::vector<Box> suppress_overlaps(std::vector<Box> boxes, double most_iou);

/// Pascal VOC's average precision from 2010 on, at IoU 0.5 and over all points, for each class.
/// `found` and `truth` have an entry for each image. A difficult box is not counted, nor is a
/// detection that matches it. A class with no box that counts gets NaN.
std::vector<double> average_precisions(std::span<const std::vector<Box>> found,
                                       std::span<const std::vector<io::TrueBox>> truth,
                                       int classes);

/// map50: the mean of those that are not NaN, or NaN if all are.
double mean_average_precision(std::span<const std::vector<Box>> found,
                              std::span<const std::vector<io::TrueBox>> truth, int classes);

}  // namespace covey::engine
