// Sets of images in arrays: CIFAR's batches, IDX and NumPy.
#include <cmath>

#include "sets_fixture.h"

namespace covey::io {
namespace {

using ImageArrays = SetTest;

/// Its planes hold 10, 20 and 30.
std::string cifar_record(std::initializer_list<int> labels) {
  return byte_string(labels) + repeat("\x0A", 1024) + repeat("\x14", 1024) + repeat("\x1E", 1024);
}

std::string idx_of(std::initializer_list<int> shape, std::initializer_list<int> values) {
  std::string file = byte_string({0, 0, 8, static_cast<int>(shape.size())});
  for (const int size : shape) file += big_endian(size, 4);
  return file + byte_string(values);
}

TEST_F(ImageArrays, CifarGivesItsSplitWithChannelsLastAndNamedClasses) {
  folder.write("set/bin/data_batch_1.bin", cifar_record({1}));
  folder.write("set/bin/data_batch_2.bin", cifar_record({0}));
  folder.write("set/bin/test_batch.bin", cifar_record({2}));
  folder.write("set/bin/batches.meta.txt", "ship\r\nfrog\r\n\r\n");
  const ImageSet set = images({"set"});
  EXPECT_EQ(set.entries[1].format, (ImageFormat{32, 32, 3, 1}));
  const std::vector<float> row = row_of(set, 1);
  EXPECT_THAT(std::vector(row.begin(), row.begin() + 4), ElementsAre(10, 20, 30, 10));
  EXPECT_THAT(set.targets.values, ElementsAre(1, 0));
  EXPECT_THAT(set.targets.classes, ElementsAre("ship", "frog"));
  EXPECT_THAT(said, HasSubstr("(data_batch_1.bin and data_batch_2.bin): 2 images of 32x32"));

  EXPECT_THAT(refused_images({"set/bin/test_batch.bin"}), HasSubstr("record 1 has the label 2"));
  folder.write("set/bin/batches.meta.txt", "CIFAR-10\n" + repeat("a\n", 10));
  EXPECT_THAT(refused_images({"set"}), HasSubstr("11 names, but these batches have 10 classes"));
  folder.write("cut.bin", cifar_record({1}).substr(1));
  EXPECT_THAT(refused_images({"cut.bin"}), HasSubstr("truncated"));
  request.set.split = "valid";
  EXPECT_THAT(refused_images({"set"}), HasSubstr("test and train data here but no valid"));
}

TEST_F(ImageArrays, CifarOfAHundredGivesFineLabelsUnlessAskedForCoarse) {
  folder.write("set/train.bin", cifar_record({1, 99}));
  folder.write("set/coarse_label_names.txt", "fish\ntrees\n");
  EXPECT_THAT(images({"set"}).targets.values, ElementsAre(99));
  request.set.target_column = "coarse";
  const ImageSet set = images({"set"});
  EXPECT_THAT(set.targets.values, ElementsAre(1));
  EXPECT_THAT(set.targets.classes, ElementsAre("fish", "trees"));
  EXPECT_THAT(grays_of(set), ElementsAre(10));
}

TEST_F(ImageArrays, IdxFindsItsLabelsPackedOrNot) {
  const std::string train = idx_of({2, 1, 2}, {1, 2, 3, 4});
  folder.write("set/train-images-idx3-ubyte", train);
  folder.write("set/train-images-idx3-ubyte.gz", gzip(train));
  folder.write("set/train-labels-idx1-ubyte.gz", gzip(idx_of({2}, {7, 5})));
  folder.write("set/t10k-images.idx3-ubyte", idx_of({1, 1, 2}, {8, 9}));
  folder.write("set/t10k-labels.idx1-ubyte", idx_of({1}, {6}));
  for (const char* path : {"set", "set/train-images-idx3-ubyte.gz"}) {
    const ImageSet set = images({path});
    EXPECT_EQ(kind_of(request.set), DataKind::images);
    EXPECT_THAT(grays_of(set), ElementsAre(1, 3));
    EXPECT_THAT(set.targets.values, ElementsAre(7, 5));
  }
  request.set.split = "test";
  EXPECT_THAT(images({"set"}).targets.values, ElementsAre(6));
}

TEST_F(ImageArrays, NumpyGivesTheSameImageInEveryLayoutAndType) {
  const std::string counted = byte_string({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  const std::string planes = byte_string({1, 3, 5, 7, 9, 2, 4, 6, 8, 10});
  const auto widened = [&](std::string (*order)(std::int64_t, int), int size) {
    std::string bytes;
    for (const char value : counted) bytes += order(value, size);
    return bytes;
  };
  const std::vector<float> expected{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  const std::vector<double> doubles(expected.begin(), expected.end());
  struct Case {
    std::string file;
    std::int32_t sample_bytes;
    bool mapped;
  };
  request.set.targets = false;
  for (const Case& array :
       std::vector<Case>{{npy_of("|u1", "1, 1, 5, 2", counted), 1, true},
                         {npy_of("|u1", "1, 2, 1, 5", planes), 1, false},
                         {npy_of("|u1", "1, 1, 5, 2", planes, "True"), 1, false},
                         {npy_of("<u2", "1, 1, 5, 2", widened(little_endian, 2)), 2, true},
                         {npy_of(">u2", "1, 1, 5, 2", widened(big_endian, 2)), 2, false},
                         {npy_of("<i8", "1, 1, 5, 2", widened(little_endian, 8)), 1, false},
                         {npy_of("<f4", "1, 1, 5, 2", raw_numbers(expected)), 4, true},
                         {npy_of("<f8", "1, 1, 5, 2", raw_numbers(doubles)), 4, false}}) {
    SCOPED_TRACE(array.file.substr(10, 70));
    folder.write("x.npy", array.file);
    const ImageSet set = images({"x.npy"});
    EXPECT_EQ(set.entries[0].format, (ImageFormat{1, 5, 2, array.sample_bytes}));
    EXPECT_EQ(row_of(set, 0), expected);
    EXPECT_EQ(set.mapped, array.mapped);
  }
  folder.write("x.npy", npy_of("<i2", "1, 1, 2", raw_numbers<std::int16_t>({-3, 300})));
  EXPECT_THAT(row_of(images({"x.npy"}), 0), ElementsAre(-3, 300));
  request.sizing = ImageRequest::Sizing::given;
  request.size = {1, 1};
  EXPECT_THAT(row_of(images({"x.npy"}), 0), ElementsAre(148.5));
}

TEST_F(ImageArrays, NumpyLabelsAreListedOrFoundBeside) {
  for (const char* name : {"a.npy", "set/X_train.npy", "set/X_test.npy", "other/images.npy"}) {
    folder.write(name, npy_of("|u1", "2, 1, 1", "ab"));
  }
  folder.write("b.npy", npy_of("<f4", "2, 1", raw_numbers<float>({0.5, 2})));
  folder.write("set/y_train.npy", npy_of("|u1", "2, 3", byte_string({0, 0, 1, 1, 0, 0})));
  folder.write("other/labels.npy", npy_of("<U1", "2,", raw_numbers<char32_t>({U'z', U'c'})));
  EXPECT_THAT(images({"a.npy", "b.npy"}).targets.values, ElementsAre(0.5, 2));
  EXPECT_THAT(images({"b.npy", "a.npy"}).targets.values, ElementsAre(0.5, 2));
  EXPECT_THAT(images({"set"}).targets.values, ElementsAre(2, 0));
  EXPECT_THAT(images({"other/images.npy"}).targets.classes, ElementsAre("c", "z"));
  EXPECT_THAT(refused_images({"set/X_test.npy"}), HasSubstr("there are no labels"));
  folder.write("b.npy", npy_of("|u1", "3,", "abc"));
  EXPECT_THAT(refused_images({"a.npy", "b.npy"}), HasSubstr("a label for each of its 2 rows"));
}

TEST_F(ImageArrays, AnArchiveHoldsSplitsAndLabels) {
  const std::string archive = npz_of({{"x_train.npy", npy_of("|u1", "1, 1, 1", "\x01")},
                                      {"y_train.npy", npy_of("|u1", "1,", "\x02")},
                                      {"x_test.npy", npy_of("|u1", "1, 1, 1", "\x03")},
                                      {"y_test.npy", npy_of("|u1", "1,", "\x04")}});
  folder.write("set.npz", archive);
  request.set.split = "test";
  const ImageSet set = images({"set.npz"});
  EXPECT_THAT(grays_of(set), ElementsAre(3));
  EXPECT_THAT(set.targets.values, ElementsAre(4));
  folder.write("set.npz", archive.substr(0, archive.size() - 30));
  EXPECT_THAT(refused_images({"set.npz"}), HasSubstr("truncated or damaged"));
}

TEST_F(ImageArrays, AnotherShortArrayDoesNotDisplaceTheNamedLabels) {
  const std::vector<std::pair<std::string, std::string>> arrays{
      {"ids.npy", npy_of("|u1", "1,", "\x09")},
      {"images.npy", npy_of("|u1", "1, 1, 1", "\x01")},
      {"labels.npy", npy_of("|u1", "1,", "\x02")}};
  folder.write("set.npz", npz_of(arrays));
  for (const auto& [name, content] : arrays) folder.write("set/" + name, content);
  EXPECT_THAT(images({"set.npz"}).targets.values, ElementsAre(2));
  EXPECT_THAT(images({"set"}).targets.values, ElementsAre(2));
  EXPECT_THAT(images({"set/images.npy", "set/ids.npy"}).targets.values, ElementsAre(9));
}

TEST_F(ImageArrays, SignedShortsHaveOneScaleAndThatOfWideIntegersIsSaid) {
  request.set.targets = false;
  for (const int value : {-3, 200, 300}) {
    const auto pixel = static_cast<std::int16_t>(value);
    folder.write("x.npy", npy_of("<i2", "1, 1, 1", raw_numbers<std::int16_t>({pixel})));
    EXPECT_EQ(images({"x.npy"}).entries[0].format.sample_bytes, 4);
    folder.write("x.npy", npy_of("<i8", "1, 1, 1", raw_numbers<std::int64_t>({value})));
    EXPECT_EQ(images({"x.npy"}).entries[0].format.sample_bytes, value == 200 ? 1 : 4);
    EXPECT_THAT(said, HasSubstr(value == 200 ? "white is taken as 255" : "unscaled"));
  }
}

TEST_F(ImageArrays, FaultyArraysAreRefusedWithTheCause) {
  request.set.targets = false;
  const auto why = [&](const std::string& file, const std::string& name = "x.npy") {
    folder.write(name, file);
    return refused_images({name});
  };
  EXPECT_THAT(why(npy_of("<f4", "2, 1, 1", raw_numbers<float>({1, NAN}))),
              StartsWith("x.npy: the image at index 1 holds NaN"));
  EXPECT_THAT(why(npy_of("|u1", "1, 2", "ab")), HasSubstr("which is a table"));
  EXPECT_THAT(why(npy_of("|u1", "0, 2, 2", "")), HasSubstr("no rows"));
  EXPECT_THAT(why(npy_of("|O", "1,", "")), HasSubstr("pickled Python objects"));
  EXPECT_THAT(why(npy_of("<c8", "1, 1, 1", "12345678")), HasSubstr("the type '<c8'"));
  EXPECT_THAT(why(npy_of("|u1", "4294967296, 4294967296, 1", "")), HasSubstr("damaged"));
  EXPECT_THAT(why("\x80\x02}q", "data_batch_1"), HasSubstr("Python pickle"));
  const std::string whole = npy_of("|u1", "1, 2, 2", "abcd");
  for (const std::size_t size : {7, 9, 60, 128, 131}) {
    EXPECT_THAT(why(whole.substr(0, size)), HasSubstr("truncated"));
  }
}

}  // namespace
}  // namespace covey::io
