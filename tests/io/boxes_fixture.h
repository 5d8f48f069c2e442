// What the tests of labelled boxes share: small label files, and a set as text.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "io/boxes/boxes.h"
#include "sets_fixture.h"

namespace covey::io {

inline std::string voc_object(std::string_view name, int xmin, int ymin, int xmax, int ymax,
                              std::string_view more = "") {
  return fmt::format(
      "<object><name>{}</name>{}<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax>"
      "<ymax>{}</ymax></bndbox></object>\n",
      name, more, xmin, ymin, xmax, ymax);
}

inline std::string voc_file(const std::string& inside) {
  return "<annotation>\n" + inside + "</annotation>\n";
}

/// The same box in each format: a cat from (4, 2) to (12, 6).
inline const std::string kCatAsVoc = voc_file(voc_object("cat", 5, 3, 12, 6));
inline constexpr const char* kCatAsYolo = "0 0.4 0.4 0.4 0.4\n";
inline std::string cat_as_coco(std::string_view image) {
  return fmt::format(
      R"({{"images": [{{"id": 1, "file_name": "{}"}}], "categories": [{{"id": 1, "name": "cat"}}],)"
      R"( "annotations": [{{"image_id": 1, "category_id": 1, "bbox": [4, 2, 8, 4]}}]}})",
      image);
}

class BoxSets : public SetTest {
 protected:
  /// Each is 20 wide and 10 high.
  void add_pictures(const Paths& names) const {
    for (const std::string& name : names) folder.write(name, flat_png(9, 10, 20));
  }

  BoxSet read(const std::string& path, const std::string& split = "train") {
    said.clear();
    wanted.set.paths = {folder / path};
    wanted.set.split = split;
    return read_boxes(wanted, services);
  }

  /// Such as "a.png: cat 4 2 12 6; b.png:".
  std::string boxes(const std::string& path, const std::string& split = "train") {
    const BoxSet set = read(path, split);
    std::string text;
    for (std::size_t row = 0; row < set.names.size(); ++row) {
      text += (row > 0 ? "; " : "") + set.names[row] + ":";
      for (const auto& [box, difficult, crowd] : set.boxes[row]) {
        text += fmt::format(" {} {:g} {:g} {:g} {:g}{}{}", set.classes[box.label], box.left,
                            box.top, box.right, box.bottom, difficult ? " difficult" : "",
                            crowd ? " crowd" : "");
      }
    }
    return text;
  }

  std::string refused(const std::string& path, const std::string& split = "train") {
    return short_refusal([&] { read(path, split); });
  }

  BoxRequest wanted;
};

}  // namespace covey::io
