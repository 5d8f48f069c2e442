// Tables of boxes, what is learned from them, and a program's own.
#include "engine/tasks/box_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/nn/boxes.h"
#include "engine/ops/ops.h"
#include "engine/tasks/image_rows.h"

namespace covey {
namespace engine {
namespace {

constexpr int kUsualSide = 224;
constexpr int kLargestSideUnasked = 608;
constexpr int kSideStep = 32;
/// An object of fewer pixels than this across is lost in a cell of 16.
constexpr double kSmallestObject = 10;

/// Calls take(label, size in shares of the image) for each box that is taught.
template <class Take>
void for_each_taught(const BoxRows& rows, Take take) {
  for (std::size_t row = 0; row < rows.boxes.size(); ++row) {
    const auto [height, width] = rows.sizes[row];
    for (const io::TrueBox& each : rows.boxes[row]) {
      if (each.difficult) continue;
      take(each.box.label, BoxSize{each.box.width() / static_cast<float>(width),
                                   each.box.height() / static_cast<float>(height)});
    }
  }
}

}  // namespace

Index box_slots(const BoxRows& rows) {
  Index most = 1;
  for (const auto& boxes : rows.boxes) most = std::max(most, std::ssize(boxes));
  return most;
}

void append_boxes(const BoxRows& rows, Index row, Index slots, std::vector<float>& table) {
  const std::size_t end = table.size() + slots * kernels::BoxField::count;
  const auto height = static_cast<float>(rows.sizes[row].height);
  const auto width = static_cast<float>(rows.sizes[row].width);
  for (const auto& [box, difficult, crowd] : rows.boxes[row]) {
    table.insert(table.end(),
                 {box.left / width, box.top / height, box.right / width, box.bottom / height,
                  difficult ? -1 : static_cast<float>(box.label)});
  }
  table.resize(end);
}

/// Every class counts alike in map50, so three quarters of each should be large enough.
std::int32_t side_for(const BoxRows& rows) {
  std::map<int, std::vector<double>> sides;
  for_each_taught(rows, [&](int label, BoxSize size) {
    sides[label].push_back(std::sqrt(double{size.width} * size.height));
  });
  double wanted = kUsualSide;
  for (auto& [label, each] : sides) {
    const auto quartile = each.begin() + std::ssize(each) / 4;
    std::ranges::nth_element(each, quartile);
    wanted = std::max(wanted, kSmallestObject / *quartile);
  }
  return kSideStep *
         static_cast<int>(std::ceil(std::min<double>(wanted, kLargestSideUnasked) / kSideStep));
}

std::vector<double> anchors_for(const BoxRows& rows, Index count) {
  std::vector<BoxSize> sizes;
  for_each_taught(rows, [&](int /*label*/, BoxSize size) { sizes.push_back(size); });
  const std::vector<BoxSize> anchors = estimate_anchors(sizes, static_cast<int>(count));
  std::vector<double> sides(2 * count);
  for (Index i = 0; i < count; ++i) {
    sides[i] = anchors[i].width;
    sides[count + i] = anchors[i].height;
  }
  return sides;
}

void check_boxes(const Dataset& data, const std::vector<std::string>& classes) {
  const Dataset::Data& own = data.data();
  require(own.boxes && !own.boxes->boxes.empty(), "{}: there are no boxes", own.source);
  require(own.classes == classes, "{}: the classes are {}, but the model's are {}", own.source,
          fmt::join(own.classes, ", "), fmt::join(classes, ", "));
}

}  // namespace engine

Dataset Dataset::from_boxes(Array images, const std::vector<std::vector<Box>>& boxes,
                            std::vector<std::string> classes) {
  using engine::require;
  Data data = engine::array_as_images(from_arrays(std::move(images))).data();
  const auto& ranges = std::get<engine::ImageRows>(data.inputs).ranges;
  require(boxes.size() == ranges.size(), "there are {} lists of boxes for {} images", boxes.size(),
          ranges.size());
  const io::ImageSize size{ranges.front().lines, ranges.front().positions};
  const auto height = static_cast<float>(size.height);
  const auto width = static_cast<float>(size.width);
  engine::BoxRows rows{.sizes = std::vector(boxes.size(), size)};
  for (const std::vector<Box>& own : boxes) {
    std::vector<io::TrueBox>& row = rows.boxes.emplace_back();
    for (const Box& box : own) {
      require(box.label >= 0 && box.label < std::ssize(classes),
              "image {} has a box with the label {}, but there are {} classes", rows.boxes.size(),
              box.label, classes.size());
      require(box.left >= 0 && box.top >= 0 && box.width() > 0 && box.height() > 0 &&
                  box.right <= width && box.bottom <= height,
              "image {} has a box from ({}, {}) to ({}, {}), but a box must have an area and lie "
              "between (0, 0) and ({}, {})",
              rows.boxes.size(), box.left, box.top, box.right, box.bottom, width, height);
      row.push_back({box});
    }
  }
  data.classes = std::move(classes);
  data.boxes = std::move(rows);
  return Dataset(std::make_shared<Data>(std::move(data)));
}

}  // namespace covey
