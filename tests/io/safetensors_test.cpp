// safetensors files are read and written, and a bad one names its tensor.
#include "io/safetensors.h"

#include <fmt/core.h>

#include <cmath>

#include "image_files.h"

namespace covey::io {
namespace {

class SafetensorsFile : public FileTest {
 protected:
  static std::string entry(const char* name, const char* dtype, const char* shape, int begin,
                           int end) {
    return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", name, dtype,
                       shape, begin, end);
  }

  static std::string file_of(const std::string& entries, const std::string& data) {
    return little_endian(std::ssize(entries) + 2, 8) + "{" + entries + "}" + data;
  }

  Safetensors read(const std::string& file) const {
    return read_safetensors(folder.write("w", file));
  }

  std::string refused(const std::string& file) const {
    return short_refusal([&] { read(file); });
  }
};

TEST_F(SafetensorsFile, ComesBackAsItWasWritten) {
  const Safetensors content{.tensors = {{"conv.weight", {{2, 1}, {1.5, -2}}},
                                        {"empty", {{0, 3}, {}}},
                                        {"a \"scalar\"", {{}, {7}}}},
                            .metadata = {{"format", "pt"}}};
  write_safetensors(folder / "w", content);
  EXPECT_TRUE(is_safetensors(folder / "w"));
  const Safetensors back = read_safetensors(folder / "w");
  EXPECT_EQ(back.tensors, content.tensors);
  EXPECT_EQ(back.metadata, content.metadata);
  EXPECT_EQ(read_file(folder / "w")[0] % 8, 0) << "the tensors are aligned";
}

TEST_F(SafetensorsFile, WidensEveryFloatAndLeavesOutIntegers) {
  const std::string entries =
      entry("half", "F16", "[4]", 18, 26) + "," + entry("count", "I64", "[]", 8, 16) + "," +
      entry("brain", "BF16", "[1]", 16, 18) + "," + entry("double", "F64", "[]", 0, 8);
  std::string data = little_endian(0x4008000000000000, 8) + little_endian(5, 8);
  for (const int bits : {0xBFC0, 0x3C00, 0xFBFF, 0x0001, 0x7C00}) data += little_endian(bits, 2);
  const auto tensors = read(file_of(entries, data)).tensors;
  EXPECT_EQ(tensors.size(), 3);
  EXPECT_THAT(tensors.at("double").values, ElementsAre(3));
  EXPECT_THAT(tensors.at("brain").values, ElementsAre(-1.5));
  EXPECT_THAT(tensors.at("half").values, ElementsAre(1, -65504, 0x1p-24F, INFINITY));
}

TEST_F(SafetensorsFile, WidensALongTensorToItsEnd) {
  const std::string data = std::string(39998, '\0') + little_endian(0x3C00, 2);
  const Array array = read(file_of(entry("a", "F16", "[20000]", 0, 40000), data)).tensors.at("a");
  EXPECT_EQ(std::ranges::count(array.values, 0.0F), 19999);
  EXPECT_EQ(array.values.back(), 1);
}

TEST_F(SafetensorsFile, NamesTheTensorThatIsWrong) {
  const auto why = [&](const std::string& second) {
    return refused(file_of(entry("a", "F32", "[1]", 0, 4) + "," + second, "12345678"));
  };
  EXPECT_EQ(why(entry("b", "F32", "[2]", 4, 12)),
            "w: the file is cut short in tensor \"b\"; copy or download it again");
  for (const auto& [second, cause] : std::vector<std::pair<std::string, std::string>>{
           {entry("b", "F32", "[2]", 4, 8), "is F32 [2], which is not the 4 bytes"},
           {entry("b", "F32", "[4611686018427387905]", 4, 8), "is F32 [4611686018427387905]"},
           {entry("b", "F32", "[-1]", 4, 8), "has no list of sizes as its shape"},
           {entry("b", "F32", "[1]", 8, 4), "has the offsets [8, 4]"},
           {entry("b", "F32", "[1]", 2, 6), "overlaps another"},
           {entry("b", "F16", "[1]", 6, 8), "comes after a gap"},
           {entry("b", "F8_E4M3", "[4]", 4, 8), "has the dtype \"F8_E4M3\""},
           {R"("b":3)", "has no dtype"}}) {
    EXPECT_THAT(why(second), StartsWith("w: tensor \"b\" " + cause));
  }
}

TEST_F(SafetensorsFile, RefusesADamagedHeader) {
  EXPECT_THAT(refused(file_of("\"a\":", "")), HasSubstr("not valid JSON"));
  EXPECT_THAT(refused(file_of("", "xy")), HasSubstr("2 bytes follow the last tensor"));
  EXPECT_THAT(refused(file_of(R"("__metadata__":{"a":1})", "")), HasSubstr("\"a\" is not text"));
  EXPECT_THAT(refused(little_endian(90, 8) + "{}"), HasSubstr("cut short in its header"));
  EXPECT_THAT(refused(little_endian(1 << 30, 8) + "{}"), HasSubstr("claims 1073741824 bytes"));
}

TEST_F(SafetensorsFile, IsToldFromPicklesAndFailedDownloads) {
  for (const std::string pickle : {"PK\3\4 archive/data.pkl", "\x80\2\x8A\nl"}) {
    EXPECT_THAT(refused(pickle), AllOf(HasSubstr("PyTorch pickle"), HasSubstr("save_file(")));
    EXPECT_FALSE(is_safetensors(folder / "w"));
  }
  EXPECT_THAT(refused("version https://git-lfs.github.com/spec/v1"), HasSubstr("Git LFS"));
  EXPECT_THAT(refused("{\"abc\": {}}"), HasSubstr("not a safetensors file"));
  EXPECT_FALSE(is_safetensors(folder.path()));
}

TEST_F(SafetensorsFile, OfTheReleasedDncnnIsRead) {
  SKIP_WITHOUT_REAL_DATA();
  const auto content = read_safetensors(testing::real_data("denoise/dncnn-s-25.safetensors"));
  EXPECT_THAT(content.tensors.at("dncnn.0.weight").shape, ElementsAre(64, 1, 3, 3));
}

}  // namespace
}  // namespace covey::io
