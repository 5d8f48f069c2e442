// Fuzzes the readers of boxes. Each form is a sound set, in which the input takes one file's place.
#include "io/boxes/boxes.h"

#include "../../io/sets_fixture.h"
#include "sets.h"

namespace covey::fuzz {
namespace {

constexpr const char* kVocFile =
    "<annotation><filename>a.png</filename><size><width>20</width><height>10</height></size>"
    "<object><name>cat</name><difficult>1</difficult><bndbox><xmin>1</xmin><ymin>2</ymin>"
    "<xmax>9.5</xmax><ymax>8</ymax></bndbox></object></annotation>";
constexpr const char* kYoloFile = "0 0.5 0.5 0.2 0.4\n1 0.1 0.1 0.9 0.2 0.5 0.8\n";

void make_box_sets() {
  for (const std::string set : {"voc", "sets", "coco", "yolo", "yaml", "darknet", "csv"}) {
    for (const char* name : {"a", "b"})
      put(set + "/images/" + name + ".png", io::flat_png(9, 10, 20));
  }
  put("sets/Annotations/a.xml", kVocFile);
  put("yaml/labels/a.txt", kYoloFile);
  put("darknet/labels/a.txt", kYoloFile);
}

/// `given` is the path that the user would name.
void read_box_set(const Input& input, std::string_view file, std::string_view given) {
  [[maybe_unused]] static const bool made = (make_box_sets(), true);
  keep_within_scratch(input.content);
  put(file, input.content);
  io::BoxRequest request{.set = {.paths = {place(given)},
                                 .split = input.option(0) ? "valid" : "train",
                                 .targets = !input.option(1),
                                 .target_column = input.option(2) ? "2" : "",
                                 .format = table_format(input)},
                         .skip_unreadable = input.option(3)};
  if (input.option(4)) request.classes = {"dog", "cat"};
  const io::BoxSet set = io::read_boxes(request, {});

  const std::size_t rows = set.files.size();
  expect(
      rows > 0 && set.names.size() == rows && set.sizes.size() == rows && set.boxes.size() == rows,
      "a set has pictures, and a row for each");
  for (std::size_t row = 0; row < rows; ++row) {
    const auto [height, width] = set.sizes[row];
    for (const io::TrueBox& truth : set.boxes[row]) {
      const Box& box = truth.box;
      expect(0 <= box.left && box.left < box.right && box.right <= width && 0 <= box.top &&
                 box.top < box.bottom && box.bottom <= height,
             "a box has an area, and lies within its picture");
      expect(box.label >= 0 && box.label < std::ssize(set.classes), "a box has a class");
    }
  }
}

void read_voc_file(const Input& input) { read_box_set(input, "voc/Annotations/a.xml", "voc"); }
void read_voc_list(const Input& input) {
  read_box_set(input, "sets/ImageSets/Main/train.txt", "sets");
}
void read_coco_file(const Input& input) {
  read_box_set(input, "coco/all.json", input.option(5) ? "coco" : "coco/all.json");
}
void read_yolo_labels(const Input& input) {
  put("yolo/classes.txt", input.part(1));
  read_box_set({input.part(0), input.options}, "yolo/labels/a.txt", "yolo");
}
void read_data_yaml(const Input& input) { read_box_set(input, "yaml/data.yaml", "yaml"); }
void read_darknet_list(const Input& input) { read_box_set(input, "darknet/train.txt", "darknet"); }
void read_box_csv(const Input& input) {
  read_box_set(input, "csv/all.csv", input.option(5) ? "csv" : "csv/all.csv");
}

}  // namespace

Target boxes_target() {
  return {
      .name = "boxes",
      .forms = {{read_voc_file, {kVocFile}},
                {read_voc_list, {"a\n", "a -1\n"}},
                {read_coco_file,
                 {R"({"images":[{"id":1,"file_name":"a.png","width":20,"height":10}],)"
                  R"("categories":[{"id":7,"name":"cat"}],"annotations":[{"image_id":1,)"
                  R"("category_id":7,"bbox":[1,2,5.5,4],"iscrowd":0,"segmentation":[[1,2]]}]})"}},
                {read_yolo_labels, {std::string(kYoloFile) + "~~~~cat\ndog\n"}},
                {read_data_yaml,
                 {"path: .\ntrain: images\nval: [images]\nnames: [cat, 'dog']\n",
                  "train: &t images\nval: *t\nnames:\n  1: dog\n  0: cat\n"}},
                {read_darknet_list, {"images/a.png\nimages/b.png\n"}},
                {read_box_csv,
                 {"image,class,xmin,ymin,xmax,ymax\na.png,cat,4,2,12,6.5\nb.png,,,,,\n",
                  "cx;cy;w;h;file;difficult\n0,5;0,5;0,2;0,2;a.png;1\n", "a.png 1 2 8 9 dog\n"}}},
      .words = R"(a.png b.png images cat dog <object> </object> <part> <![CDATA[ ]]> &amp; <!-- )"
               R"("ignore": "difficult": "bbox": null true [] {} kpt_shape: test: nc: x y width )"
               R"(height x1 y1 x2 y2 left top label iscrowd , ; ")"};
}

}  // namespace covey::fuzz
