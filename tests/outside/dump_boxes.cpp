// Reads a labelled set and scores detections on it, for bench/peers/check_map.py to compare.
//
// `dump-boxes PATH SPLIT` prints, with tabs, "class NAME" for each class and "image NAME HEIGHT
// WIDTH" for each picture, followed by "box CLASS LEFT TOP RIGHT BOTTOM DIFFICULT" for each of its
// boxes. A third argument is a file of detections, each "ROW CLASS_NUMBER SCORE LEFT TOP RIGHT
// BOTTOM". It then prints "precision CLASS VALUE" for each class, and "map50 VALUE".
#include <covey/error.h>
#include <fmt/core.h>

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "engine/nn/boxes.h"
#include "io/boxes/boxes.h"

namespace {

void print_boxes(const covey::io::BoxSet& set) {
  for (const std::string& name : set.classes) fmt::print("class\t{}\n", name);
  for (std::size_t row = 0; row < set.names.size(); ++row) {
    fmt::print("image\t{}\t{}\t{}\n", set.names[row], set.sizes[row].height, set.sizes[row].width);
    for (const auto& [box, difficult, crowd] : set.boxes[row]) {
      fmt::print("box\t{}\t{:.2f}\t{:.2f}\t{:.2f}\t{:.2f}\t{:d}\n", set.classes[box.label],
                 box.left, box.top, box.right, box.bottom, difficult);
    }
  }
}

void print_precisions(const covey::io::BoxSet& set, std::ifstream detections) {
  std::vector<std::vector<covey::Box>> found(set.boxes.size());
  covey::Box box;
  for (std::size_t row = 0; detections >> row >> box.label >> box.score >> box.left >> box.top >>
                            box.right >> box.bottom;) {
    found.at(row).push_back(box);
  }
  const auto classes = static_cast<int>(set.classes.size());
  const std::vector<double> precisions =
      covey::engine::average_precisions(found, set.boxes, classes);
  for (int i = 0; i < classes; ++i)
    fmt::print("precision\t{}\t{}\n", set.classes[i], precisions[i]);
  fmt::print("map50\t{}\n", covey::engine::mean_average_precision(found, set.boxes, classes));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const auto tell = [](const std::string& text) { fmt::print(stderr, "{}\n", text); };
  try {
    const covey::io::BoxSet set = covey::io::read_boxes(
        {.set = {.paths = {argv[1]}, .split = argv[2]}}, {.note = tell, .warn = tell});
    print_boxes(set);
    if (argc > 3) print_precisions(set, std::ifstream(argv[3]));
  } catch (const covey::InputError& error) {
    tell(error.what());
    return 2;
  }
}
