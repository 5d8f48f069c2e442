// What holds for boxes of any format: their checks, their classes and their pictures.
#include "boxes_fixture.h"

namespace covey::io {
namespace {

TEST_F(BoxSets, FaultyBoxesAreDroppedOrClippedWithACountAndTheirPlaces) {
  add_pictures({"a.png"});
  folder.write("a.xml",
               voc_file(voc_object("cat", 5, 5, 5, 5) + voc_object("cat", 9, 3, 4, 6) +
                        voc_object("cat", 30, 3, 40, 6) + voc_object("cat", -5, 3, 25, 6)));
  EXPECT_EQ(boxes(""), "a.png: cat 0 2 20 6");
  EXPECT_THAT(said, ::testing::ContainsRegex(
                        "dropped 2 boxes with no area:\n[^\n]*a.xml:2 [^\n]*\n[^\n]*a.xml:3 .*"
                        "dropped 1 box wholly outside the image:\n[^\n]*a.xml:4 .*"
                        "clipped 1 box partly outside the image:\n[^\n]*a.xml:5 "));
}

TEST_F(BoxSets, LabelsAreNumberedByTheClassesOfTheTrainingData) {
  add_pictures({"a.png"});
  folder.write("a.xml", kCatAsVoc);
  wanted.classes = {"dog", "cat"};
  EXPECT_EQ(read("").boxes.at(0).at(0).box.label, 1);
  wanted.classes = {"dog", "cats"};
  EXPECT_EQ(refused(""),
            "a.xml:2 (a.png): unknown class \"cat\"; the classes of the training data "
            "are dog and cats; did you mean \"cats\"?");
}

TEST_F(BoxSets, AClassThatLooksLikeASlipIsPointedOut) {
  add_pictures({"a.png"});
  folder.write("a.xml", voc_file(repeat(voc_object("cat", 1, 1, 5, 5), 20) +
                                 voc_object("cat.", 1, 1, 5, 5) + voc_object("cta", 1, 1, 5, 5)));
  read("");
  EXPECT_THAT(said, AllOf(HasSubstr(R"("cat" and "cat." are spelled almost alike)"),
                          HasSubstr(R"(only one box is of the class "cta")")));
}

TEST_F(BoxSets, PlainPicturesGiveTheirUprightSizesAndNeedNoLabels) {
  const std::string turned = std::string("Exif\0\0", 6) + "II" + little_endian(42, 2) +
                             little_endian(8, 4) + little_endian(1, 2) + little_endian(274, 2) +
                             little_endian(3, 2) + little_endian(1, 4) + little_endian(6, 4);
  folder.write("photos/a.jpg", jpeg_of(8, 16, jpeg_segment(0xE1, turned)));
  folder.write("photos/b.png", flat_png(1, 3, 5));
  folder.write("photos/c.tif", tiff_of(2, 3, "abcdef"));
  EXPECT_THAT(refused("photos"), HasSubstr("nothing here gives the images' boxes"));
  folder.write("photos/earlier.csv", "image,class,xmin,ymin,xmax,ymax\nb.png,cat,0,0,2,2\n");
  wanted.set.targets = false;
  BoxSet set = read("photos", "test");
  EXPECT_EQ(set.sizes, (std::vector<ImageSize>{{16, 8}, {3, 5}, {2, 3}}));
  const ImageSet decoded_set = decode_pictures(set, {}, {}, services);
  for (std::size_t row = 0; row < set.sizes.size(); ++row) {
    const ImageFormat& format = decoded_set.entries.at(row).format;
    EXPECT_EQ(set.sizes[row], (ImageSize{format.height, format.width}));
  }
}

TEST_F(BoxSets, PicturesAreDecodedOnceAndAnUnreadableOneTakesItsBoxesWithIt) {
  folder.write("set/a.png", "no picture");
  folder.write("set/b.png", png_of(10, 20, "too few pixels"));  // Its header is sound.
  add_pictures({"set/c.png"});
  folder.write("set/a.xml", voc_file(""));
  folder.write("set/b.xml", voc_file(""));
  folder.write("set/c.xml", kCatAsVoc);
  EXPECT_THAT(refused("set"), AllOf(HasSubstr("cannot read 1 of 3"), HasSubstr("a.png")));

  wanted.skip_unreadable = true;
  for (const bool is_cached : {false, true}) {
    BoxSet set = read("set");
    const ImageSet pictures =
        decode_pictures(set, {4, 4}, {.folder = folder / "cache", .most_bytes = 1 << 20}, services);
    EXPECT_EQ(pictures.decode_seconds == 0, is_cached);
    EXPECT_THAT(pictures.names, ElementsAre("c.png"));
    EXPECT_EQ(row_of(pictures, 0).size(), 16);
    EXPECT_EQ(set.boxes, (std::vector<std::vector<TrueBox>>{{{.box = {4, 2, 12, 6}}}}));
    EXPECT_EQ(set.sizes, (std::vector<ImageSize>{{10, 20}}));
  }
}

}  // namespace
}  // namespace covey::io
