// Sets of image files: folders, lists and single files.
#include <sys/stat.h>

#include "io/sets/rows.h"
#include "io/sets/services.h"
#include "sets_fixture.h"

namespace covey::io {
namespace {

using ImageFolders = SetTest;
using ImageLists = SetTest;

TEST_F(ImageFolders, SubfoldersAreClassesAndRowsAreOrderedByTheirPathsBytes) {
  folder.write("set/cat/deep/er/b.PNG", flat_png(3));
  folder.write("set/cat/a.png", flat_png(2));
  folder.write("set/cat-big/z.png", flat_png(1));
  folder.write("set/Dog/a.png", flat_png(0));
  const ImageSet set = images({"set"});
  EXPECT_THAT(set.names,
              ElementsAre("Dog/a.png", "cat-big/z.png", "cat/a.png", "cat/deep/er/b.PNG"));
  EXPECT_THAT(grays_of(set), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(set.targets.classes, ElementsAre("Dog", "cat", "cat-big"));
  EXPECT_THAT(set.targets.values, ElementsAre(0, 2, 1, 1));
  EXPECT_THAT(said, HasSubstr("set: 4 images of 2x2, in 3 classes (Dog, cat and cat-big)"));
  EXPECT_EQ(set.fingerprints[1], fingerprint({2, 2, 1, 1}, decoded(flat_png(1)).samples));

  request.set.targets = false;
  EXPECT_THAT(images({"set"}).targets.values, IsEmpty());
  EXPECT_THAT(images({"set/cat/a.png", "set/Dog"}).names,
              ElementsAre(::testing::EndsWith("set/cat/a.png"), "a.png"));
}

TEST_F(ImageFolders, LitterIsPassedOverAndLostPicturesAreCounted) {
  for (const char* name : {"a/1.png", "b/1.png", "a/._1.png", "__MACOSX/a/1.png", "cover.png"}) {
    folder.write(std::string("set/") + name, flat_png(1));
  }
  for (const char* name : {"a/Thumbs.db", "a/notes.txt", "a/x.gif", "b/y.WEBP", "c/README"}) {
    folder.write(std::string("set/") + name, "?");
  }
  ASSERT_EQ(mkfifo((folder / "set/a/pipe.png").c_str(), 0600), 0);
  EXPECT_THAT(images({"set"}).names, ElementsAre("a/1.png", "b/1.png"));
  EXPECT_THAT(said, AllOf(HasSubstr("left out 2 pictures in a format"), HasSubstr("no class: c"),
                          HasSubstr("1 image in no class's folder, such as \"cover.png\"")));
}

TEST_F(ImageFolders, LinksAreFollowedButNotBackUp) {
  folder.write("set/a/1.png", flat_png(1));
  folder.write("elsewhere/2.png", flat_png(2));
  fs::create_directory_symlink(folder / "elsewhere", folder / "set/b");
  fs::create_directory_symlink("..", folder / "set/a/loop");
  fs::create_directory_symlink("../..", folder / "set/a/above");
  EXPECT_THAT(images({"set"}).names, ElementsAre("a/1.png", "b/2.png"));
}

TEST_F(ImageFolders, EachFlagTakesItsOwnSplit) {
  folder.write("set/Train/a/1.png", flat_png(1));
  folder.write("set/VAL/a/1.png", flat_png(2));
  EXPECT_THAT(grays_of(images({"set"})), ElementsAre(1));
  request.set.split = "valid";
  EXPECT_THAT(grays_of(images({"set"})), ElementsAre(2));
  EXPECT_THAT(said, AllOf(StartsWith("the valid split of"), HasSubstr("(VAL/)")));
  request.set.split = "test";
  EXPECT_THAT(refused_images({"set"}), HasSubstr("has Train/ and VAL/ but no test/"));
}

TEST_F(ImageFolders, ATrainAmongOtherVehiclesIsAClass) {
  folder.write("set/bus/1.png", flat_png(1));
  folder.write("set/train/1.png", flat_png(2));
  EXPECT_THAT(images({"set"}).targets.classes, ElementsAre("bus", "train"));
}

TEST_F(ImageFolders, ClassesOfSeveralFoldersAreMatchedByName) {
  folder.write("one/b/1.png", flat_png(1));
  folder.write("two/a/1.png", flat_png(2));
  folder.write("two/b/1.png", flat_png(3));
  const ImageSet set = images({"one", "two"});
  EXPECT_THAT(grays_of(set), ElementsAre(1, 2, 3));
  EXPECT_THAT(set.targets.values, ElementsAre(1, 0, 1));
}

TEST_F(ImageFolders, ASourceWithoutImagesOrLabelsIsRefused) {
  folder.write("plain/1.png", flat_png(1));
  fs::create_directory(folder / "empty");
  EXPECT_THAT(refused_images({"plain"}), HasSubstr("one subfolder for each class"));
  EXPECT_THAT(refused_images({"plain/1.png"}), HasSubstr("one subfolder for each class"));
  EXPECT_THAT(refused_images({"empty"}), StartsWith("empty: the folder holds no images"));
  EXPECT_THAT(refused_images({"absent"}), HasSubstr("no such file or folder"));
}

TEST_F(ImageFolders, SizesAreKeptOrBroughtToOne) {
  folder.write("set/a/1.png", flat_png(1, 3, 3));
  folder.write("set/a/2.png", flat_png(2, 4, 8));
  folder.write("set/a/3.png", flat_png(3, 4, 8));
  EXPECT_EQ(images({"set"}).entries[0].format, (ImageFormat{3, 3, 1, 1}));
  EXPECT_THAT(said, HasSubstr("of 3x3 to 4x8"));

  request.sizing = ImageRequest::Sizing::common;
  request.size = {16, 16};
  EXPECT_EQ(images({"set"}).entries[0].format, (ImageFormat{4, 8, 1, 1}));
  EXPECT_THAT(said, HasSubstr("1 was resized to that, and data.size"));
  request.size = {4, 4};
  EXPECT_EQ(images({"set"}).entries[0].format, (ImageFormat{2, 4, 1, 1}));
  request.sizing = ImageRequest::Sizing::given;
  EXPECT_EQ(images({"set"}).byte_count, 3 * 16);
}

TEST_F(ImageFolders, ADeepImageAfterAnOddOneIsAlignedAndKeepsItsDepth) {
  folder.write("set/a/1.png", flat_png(1, 1, 1));
  const std::vector<float> deep{1000.0F / 65535};
  write_image(folder / "set/a/2.png", from_floats({1, 1, 1, 2}, deep));
  const ImageSet set = images({"set"});
  EXPECT_EQ(set.entries[1].start, 2);
  EXPECT_THAT(grays_of(set), ElementsAre(1, 1000));
}

TEST(PackedImages, LargeOnesReachTheSinkBeforeManyAreHeld) {
  constexpr std::int32_t kSide = 3000;
  std::int64_t held = 0;
  std::int64_t most_held = 0;
  const auto make = [&](std::int64_t) {
    most_held = std::max(most_held, held += kSide * kSide);
    return ImageRow{.image = {{kSide, kSide, 1, 1}, std::vector<std::byte>(kSide * kSide)}};
  };
  pack_rows(4, make, [&](auto bytes) { held -= std::ssize(bytes); }, with_defaults({}));
  EXPECT_EQ(held, 0);
  EXPECT_LE(most_held, 2 * kSide * kSide);
}

TEST_F(ImageLists, AreReadWithOrWithoutAHeaderInAnyColumnOrder) {
  folder.write("set/img/b 1.png", flat_png(1));
  folder.write("set/img/a.png", flat_png(2));
  for (const char* list : {"img/b 1.png,dog\nimg/a.png,cat\n",
                           "species;file\r\ndog;img\\b 1.png\r\ncat;img\\a.png\r\n",
                           "id,path,label,size\n1,img/b 1.png,dog,3\n2,img/a.png,cat,4\n",
                           ",path,species\n0,img/b 1.png,dog\n1,img/a.png,cat\n"}) {
    SCOPED_TRACE(list);
    folder.write("set/list.csv", list);
    const ImageSet set = images({"set/list.csv"});
    EXPECT_EQ(kind_of(request.set), DataKind::images);
    EXPECT_THAT(set.names, ElementsAre("img/b 1.png", "img/a.png"));
    EXPECT_THAT(grays_of(set), ElementsAre(1, 2));
    EXPECT_THAT(set.targets.classes, ElementsAre("cat", "dog"));
    EXPECT_THAT(set.targets.values, ElementsAre(1, 0));
  }
  request.set.targets = false;
  folder.write("set/list.txt", "img/b 1.png\nimg/b 1.png\nimg/a.png\n");
  EXPECT_THAT(grays_of(images({"set/list.txt"})), ElementsAre(1, 1, 2));
}

TEST_F(ImageLists, AnUnclearTargetNeedsTheSettingAndAMissingFileIsNamed) {
  folder.write("a.png", flat_png(1));
  folder.write("list.csv", "file,age,weight\na.png,2.5,7\n");
  EXPECT_THAT(refused_images({"list.csv"}), HasSubstr("set data.target_column"));
  request.set.target_column = "Age";
  EXPECT_THAT(images({"list.csv"}).targets.values, ElementsAre(2.5));
  folder.write("list.csv", "file,age\na.png,1\ngone.png,2\n");
  EXPECT_THAT(refused_images({"list.csv"}), HasSubstr("\n  gone.png: cannot read"));
  folder.write("list.csv", "file,age\na.png,1\na.png,\n");
  EXPECT_THAT(refused_images({"list.csv"}), StartsWith("list.csv:3: column \"age\" is empty"));
}

}  // namespace
}  // namespace covey::io
