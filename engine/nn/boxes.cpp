// What a detector needs to know of boxes: overlap, anchors, suppression and average precision.
#include "engine/nn/boxes.h"

#include <covey/error.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

namespace covey::engine {
namespace {

/// The least IoU at which a detection finds a true box.
constexpr double kMatchingIou = 0.5;

double box_area(const Box& box) {
  return (double{box.right} - box.left) * (double{box.bottom} - box.top);
}

double shared_area(const Box& a, const Box& b) {
  const double width = double{std::min(a.right, b.right)} - std::max(a.left, b.left);
  const double height = double{std::min(a.bottom, b.bottom)} - std::max(a.top, b.top);
  return width > 0 && height > 0 ? width * height : 0;
}

void sort_by_area(std::vector<BoxSize>& sizes) {
  std::ranges::sort(sizes, {}, [](BoxSize size) {
    return std::tuple(double{size.width} * size.height, size.width);
  });
}

struct NearestAnchor {
  std::size_t index = 0;
  double iou = 0;
};

NearestAnchor nearest_anchor(BoxSize size, std::span<const BoxSize> anchors) {
  NearestAnchor nearest;
  for (std::size_t index = 0; index < anchors.size(); ++index) {
    const double overlap = shape_iou(size, anchors[index]);
    if (overlap > nearest.iou) nearest = {index, overlap};
  }
  return nearest;
}

/// Adds the size that the anchors fit worst, until there are `count`.
void add_worst_fitted(std::span<const BoxSize> sizes, std::vector<BoxSize>& anchors,
                      std::size_t count) {
  while (anchors.size() < count) {
    const BoxSize worst = std::ranges::min(
        sizes, {}, [&](BoxSize size) { return nearest_anchor(size, anchors).iou; });
    anchors.push_back(worst);
  }
}

/// Lloyd's rounds. A mean does not quite maximise IoU, so the best round counts and not the last.
std::vector<BoxSize> refine_anchors(std::span<const BoxSize> sizes, std::vector<BoxSize> anchors) {
  constexpr int kMostRounds = 100;
  struct Cluster {
    double widths = 0;
    double heights = 0;
    double members = 0;
  };
  std::vector<BoxSize> best;
  double best_fit = -1;
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<Cluster> clusters(anchors.size());
    double fit = 0;
    for (const BoxSize size : sizes) {
      const NearestAnchor nearest = nearest_anchor(size, anchors);
      clusters[nearest.index].widths += size.width;
      clusters[nearest.index].heights += size.height;
      clusters[nearest.index].members += 1;
      fit += nearest.iou;
    }
    if (fit > best_fit) std::tie(best, best_fit) = std::pair(anchors, fit);
    std::vector<BoxSize> means;
    for (const auto& [widths, heights, members] : clusters) {
      if (members == 0) continue;
      means.push_back(
          {static_cast<float>(widths / members), static_cast<float>(heights / members)});
    }
    add_worst_fitted(sizes, means, anchors.size());
    if (means == anchors) break;
    anchors = std::move(means);
  }
  return best;
}

/// Adds copies of the sizes in turn: a step larger, a step smaller, two steps larger, and so on.
std::vector<BoxSize> with_scaled_copies(const std::vector<BoxSize>& sizes, std::size_t count) {
  constexpr float kStep = 1.25F;
  std::vector<BoxSize> anchors = sizes;
  for (float factor = kStep; anchors.size() < count; factor *= kStep) {
    for (const float scale : {factor, 1 / factor}) {
      for (const BoxSize size : sizes) {
        const BoxSize copy{size.width * scale, size.height * scale};
        const bool is_new = std::ranges::count(anchors, copy) == 0 || std::isinf(factor);
        if (is_new && anchors.size() < count) anchors.push_back(copy);
      }
    }
  }
  return anchors;
}

/// A detection that counts for or against its class.
struct JudgedBox {
  float score = 0;
  bool is_right = false;
};

/// Best first, each detection claims the true box of its class that it overlaps most. A second
/// claim is wrong.
void judge_detections(std::vector<Box> found, const std::vector<io::TrueBox>& truth,
                      std::vector<std::vector<JudgedBox>>& by_class) {
  std::ranges::stable_sort(found, std::greater(), &Box::score);
  std::vector<bool> is_claimed(truth.size());
  for (const Box& box : found) {
    std::size_t match = 0;
    double best = 0;
    bool is_in_crowd = false;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      if (truth[i].box.label != box.label) continue;
      if (truth[i].crowd) {
        is_in_crowd |= shared_area(box, truth[i].box) >= kMatchingIou * box_area(box);
      } else if (const double overlap = iou(box, truth[i].box); overlap > best) {
        match = i;
        best = overlap;
      }
    }
    const bool matches = best >= kMatchingIou;
    if (matches && truth[match].difficult) continue;
    const bool is_right = matches && !is_claimed[match];
    if (is_right) is_claimed[match] = true;
    if (is_right || !is_in_crowd) by_class.at(box.label).push_back({box.score, is_right});
  }
}

/// The area under precision against recall, each precision raised to the best at a higher recall.
double area_under_precision(std::vector<JudgedBox> boxes, std::int64_t true_boxes) {
  if (true_boxes == 0) return std::numeric_limits<double>::quiet_NaN();
  std::ranges::stable_sort(boxes, std::greater(), &JudgedBox::score);
  double right = std::ranges::count(boxes, true, &JudgedBox::is_right);
  double precision = 0;
  double sum = 0;
  for (std::size_t taken = boxes.size(); taken > 0; --taken) {
    if (!boxes[taken - 1].is_right) continue;
    precision = std::max(precision, right-- / taken);
    sum += precision;
  }
  return sum / true_boxes;
}

}  // namespace

double iou(const Box& a, const Box& b) {
  const double shared = shared_area(a, b);
  return shared > 0 ? shared / (box_area(a) + box_area(b) - shared) : 0;
}

double shape_iou(BoxSize a, BoxSize b) {
  return iou({.right = a.width, .bottom = a.height}, {.right = b.width, .bottom = b.height});
}

std::vector<BoxSize> estimate_anchors(std::span<const BoxSize> sizes, int count) {
  if (sizes.empty() || count < 1) throw Error("anchors cannot be estimated without a box");
  const auto wanted = static_cast<std::size_t>(count);
  std::vector<BoxSize> all(sizes.begin(), sizes.end());
  sort_by_area(all);
  // More boxes than this would add time and move no anchor.
  constexpr std::size_t kMostSizes = 10000;
  std::vector<BoxSize> sample(std::min(all.size(), kMostSizes));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = all[(2 * i + 1) * all.size() / (2 * sample.size())];
  }
  std::vector<BoxSize> distinct = sample;
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());

  std::vector<BoxSize> anchors;
  if (distinct.size() <= wanted) {
    anchors = with_scaled_copies(distinct, wanted);
  } else {
    // Each start takes some anchors at even ranks of area, and the rest where those fit worst.
    constexpr std::size_t kMostStarts = 8;
    for (std::size_t start = 0; start < std::min(wanted, kMostStarts); ++start) {
      std::vector<BoxSize> tried(wanted - start);
      for (std::size_t i = 0; i < tried.size(); ++i) {
        tried[i] = distinct[(2 * i + 1) * distinct.size() / (2 * tried.size())];
      }
      add_worst_fitted(sample, tried, wanted);
      tried = refine_anchors(sample, std::move(tried));
      if (anchors.empty() || mean_anchor_iou(sample, tried) > mean_anchor_iou(sample, anchors)) {
        anchors = std::move(tried);
      }
    }
  }
  sort_by_area(anchors);
  return anchors;
}

double mean_anchor_iou(std::span<const BoxSize> sizes, std::span<const BoxSize> anchors) {
  double sum = 0;
  for (const BoxSize size : sizes) sum += nearest_anchor(size, anchors).iou;
  return sum / sizes.size();
}

std::vector<Box> suppress_overlaps(std::vector<Box> boxes, double most_iou) {
  std::erase_if(boxes, [](const Box& box) { return std::isnan(box.score); });
  std::ranges::stable_sort(boxes, std::greater(), &Box::score);
  std::vector<Box> kept;
  std::vector<std::vector<Box>> kept_by_class;
  for (const Box& box : boxes) {
    if (box.label >= std::ssize(kept_by_class)) kept_by_class.resize(box.label + 1);
    std::vector<Box>& rivals = kept_by_class.at(box.label);
    const auto hides_it = [&](const Box& better) { return iou(better, box) > most_iou; };
    if (std::ranges::any_of(rivals, hides_it)) continue;
    rivals.push_back(box);
    kept.push_back(box);
  }
  return kept;
}

std::vector<double> average_precisions(std::span<const std::vector<Box>> found,
                                       std::span<const std::vector<io::TrueBox>> truth,
                                       int classes) {
  if (found.size() != truth.size()) throw Error("detections and labels cover different images");
  std::vector<std::vector<JudgedBox>> judged(classes);
  std::vector<std::int64_t> true_boxes(classes);
  for (std::size_t image = 0; image < truth.size(); ++image) {
    judge_detections(found[image], truth[image], judged);
    for (const io::TrueBox& one : truth[image]) true_boxes.at(one.box.label) += !one.difficult;
  }
  std::vector<double> precisions(classes);
  std::ranges::transform(judged, true_boxes, precisions.begin(), area_under_precision);
  return precisions;
}

double mean_average_precision(std::span<const std::vector<Box>> found,
                              std::span<const std::vector<io::TrueBox>> truth, int classes) {
  std::vector<double> precisions = average_precisions(found, truth, classes);
  std::erase_if(precisions, [](double precision) { return std::isnan(precision); });
  if (precisions.empty()) return std::numeric_limits<double>::quiet_NaN();
  return std::accumulate(precisions.begin(), precisions.end(), 0.0) / precisions.size();
}

}  // namespace covey::engine
