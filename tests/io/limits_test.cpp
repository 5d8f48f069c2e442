// Input just within a limit is read, and input beyond it is refused. bench/limits.py has the times.
#include "io/limits.h"

#include "io/json.h"
#include "io/safetensors.h"
#include "io/spec_file.h"
#include "sets_fixture.h"

namespace covey::io {
namespace {

class Limit : public SetTest {
 protected:
  void SetUp() override { request.set.targets = false; }

  std::string refused_file(const std::string& name, const std::string& content) {
    folder.write(name, content);
    return refused_images({name});
  }

  /// The file is padded to that size with a hole, which takes no disk.
  std::string refused_picture(const std::string& content, std::int64_t size) {
    fs::resize_file(folder.write("in", content), size);
    return short_refusal([&] { read_image(folder / "in"); });
  }

  static std::string nested(int depth) { return repeat("[", depth) + repeat("]", depth); }
  static SpecEntries spec_of(const std::string& toml) { return parse_spec(toml, "s", ""); }
};

TEST_F(Limit, OnPixelsIsFoundBeforeTheFileIsRead) {
  constexpr int kSide = 20'000;
  for (const std::string& file :
       {png_of(kSide, kSide, ""), jpeg_of(kSide, kSide), bmp_of({kSide, kSide, 24}),
        tiff_of(kSide, kSide, std::string(2 << 20, '\0'))}) {
    EXPECT_THAT(refused_picture(file, kMaxImageFileBytes + 1),
                AllOf(StartsWith("in: "), HasSubstr("20000 x 20000 pixels, and the limit is")));
  }
  EXPECT_THAT(refused_picture(flat_png(0), kMaxImageFileBytes + 1), HasSubstr("limit of 8 GiB"));
}

TEST_F(Limit, OnAnImagesBytesHoldsForTiffsOfManySamples) {
  constexpr int kFax = 4;  // A compression that can reach any ratio.
  const TiffTags tags{
      {259, {kFax}}, {258, {1}}, {277, {64}}, {338, std::vector<std::int64_t>(63, 2)}};
  EXPECT_THAT(why_refused(tiff_of(16'000, 16'000, std::string(40'000, '\0'), tags)),
              HasSubstr("pixels of 64 bytes, and the limit is 4 GiB"));
}

TEST_F(Limit, OnANumpyHeader) {
  const auto with_header_of = [](std::int64_t size) {
    std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 1, 1)}";
    header.resize(size, ' ');
    return gzip("\x93NUMPY" + little_endian(2, 2) + little_endian(size, 4) + header + '\7');
  };
  folder.write("x.npy.gz", with_header_of(kMaxNumpyHeaderBytes));
  EXPECT_THAT(grays_of(images({"x.npy.gz"})), ElementsAre(7));
  EXPECT_THAT(refused_file("x.npy.gz", with_header_of(kMaxNumpyHeaderBytes + 1)),
              HasSubstr("claims 32769 bytes, and the limit is 32768"));
}

TEST_F(Limit, OnAnUnpackedArrayIsFoundFromItsHeader) {
  const std::string array = npy_of("<f4", "1000000, 1000, 1000", "");
  EXPECT_THAT(refused_file("x.npy.gz", gzip(array)), HasSubstr("the limit is 256 GiB"));
  EXPECT_THAT(refused_file("x.npz", npz_of({{"x.npy", array}})), HasSubstr("the limit is 256 GiB"));
  EXPECT_THAT(refused_file("x.npy", array), HasSubstr("truncated"));
}

TEST_F(Limit, AnArrayIsNotUnpackedFarBeyondItsShape) {
  // Unpacking it all would find that the stream is cut short.
  const std::string packed = gzip(npy_of("|u1", "1, 1, 1", std::string(1 << 20, '\0')));
  EXPECT_THAT(refused_file("x.npy.gz", packed.substr(0, packed.size() - 20)),
              HasSubstr("takes 1 bytes, but more follow"));
}

TEST_F(Limit, AStoredMemberOfAnArchiveIsCheckedToItsEnd) {
  std::string archive = npz_of({{"x.npy", npy_of("|u1", "1, 300, 300", std::string(90'000, '\7'))}},
                               ZipMethod::stored);
  folder.write("x.npz", archive);
  EXPECT_THAT(grays_of(images({"x.npz"})), ElementsAre(7));
  archive[90'000] = '\6';
  EXPECT_THAT(refused_file("x.npz", archive), HasSubstr("damaged"));
}

TEST_F(Limit, OnTheArraysOfAnArchive) {
  const std::vector members(kMaxArchiveArrays + 1,
                            std::pair<std::string, std::string>("x.npy", ""));
  EXPECT_THAT(refused_file("x.npz", npz_of(members)), HasSubstr("limit of 1000 arrays"));
}

TEST_F(Limit, OnNestingInJsonPassesOverStrings) {
  EXPECT_FALSE(is_nested_too_deeply(nested(kMaxNesting) + nested(kMaxNesting)));
  EXPECT_TRUE(is_nested_too_deeply(nested(kMaxNesting + 1)));
  EXPECT_FALSE(is_nested_too_deeply(R"(["\")" + nested(100) + "\"]"));
  EXPECT_TRUE(is_nested_too_deeply(R"(["\\", )" + nested(100) + "]"));

  const std::string header = "{\"a\":" + nested(kMaxNesting) + "}";
  const fs::path file = folder.write("w", little_endian(std::ssize(header), 8) + header);
  EXPECT_THAT(refusal([&] { read_safetensors(file); }), HasSubstr("limit of 64 levels"));
}

TEST_F(Limit, OnNestingInTomlCountsBracketsAndTheDotsOfKeys) {
  EXPECT_EQ(spec_of("a = " + nested(kMaxNesting)).size(), 1);
  EXPECT_EQ(spec_of(repeat("a.", kMaxNesting) + "a = 1").size(), 1);
  for (const std::string& line :
       {"a = " + nested(kMaxNesting + 1), repeat("\",\".", 100) + "a = 1",
        "[" + repeat("a.", 100) + "a]", repeat("a.b = {", 40) + repeat("}", 40),
        R"(a = ["""x"""", '\', )" + nested(100) + "]"}) {
    EXPECT_EQ(refusal([&] { spec_of("\n" + line); }),
              "s:2: this is nested too deeply; the limit is 64 levels");
  }
}

TEST_F(Limit, OnNestingInTomlPassesOverStringsCommentsAndNumbers) {
  const std::string marks = repeat("[.", 100);
  EXPECT_EQ(spec_of(fmt::format("a = \"\\\"{0}\" # {0}\nb = '''\n'{0}'''\nc = [{1}]", marks,
                                repeat("0.5,", 100)))
                .size(),
            3);
  EXPECT_TRUE(parse_assignment("a=" + repeat("../", 100)).second.value.is_text());
}

TEST_F(Limit, OnASpecAndItsKeys) {
  EXPECT_EQ(spec_of(repeat("a", kMaxKeyBytes) + " = 1").size(), 1);
  EXPECT_THAT(refusal([] { spec_of("a." + repeat("a", kMaxKeyBytes) + " = 1"); }),
              HasSubstr("limit of 1000 bytes"));
  const fs::path file = folder.write("s", repeat(std::string(kMebibyte, '#') + '\n', 16));
  EXPECT_THAT(refusal([&] { read_spec(file); }), HasSubstr("16 MiB, the limit"));
}

}  // namespace
}  // namespace covey::io
