// The .covey format: round trips, damage, and files written from its specification.
#include "io/checkpoint.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "fixture.h"
#include "io/checksum.h"

namespace covey::io {
namespace {

Checkpoint example() {
  return {.kind = CheckpointKind::ensemble,
          .written_by = "covey 0.1.0",
          .model = "deepbind",
          .run = "9f3c",
          .spec = "seed = 1\n",
          .task = {{"strands", 2}},
          .members = {{.id = "t000.refit.s0",
                       .step = 4000,
                       .weight = 0.25,
                       .settings = {{"optimizer.lr", 1e-3}},
                       .tensors = {{"bias", {{}, {7}}},
                                   {"empty", {{0, 3}, {}}},
                                   {"weight", {{2, 2}, {1, 2, 3, 4}}}}},
                      {.id = "t000.refit.s1", .tensors = {{"bias", {{}, {8}}}}}}};
}

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::uint64_t hash(std::string_view bytes, std::uint64_t seed = 0) {
  return checksum(std::as_bytes(std::span(bytes)), seed);
}

std::string padded(std::string bytes) {
  bytes.resize((bytes.size() + 63) / 64 * 64);
  return bytes;
}

/// A file made as docs/format.md says, with `from` replaced by `to` in its header.
std::string made_by_hand(std::string_view from = "", std::string_view to = "") {
  const std::string data = bytes_of(1.5F) + bytes_of(-2.0F);
  std::string json = R"({"kind": "model", "written_by": "", "model": "m", "run": "", "spec": "",
      "task": {}, "members": [{"id": "a", "step": 3, "weight": 1, "settings": {}, "tensors": [
      {"name": "w", "dtype": "f32", "shape": [2], "offset": 0, "bytes": 8, "checksum": ")" +
                     to_hex(hash(data)) + "\"}]}]}";
  json.replace(json.find(from), from.size(), to);
  const std::string start =
      "\x89"
      "COVEY\r\n" +
      bytes_of(1U) + bytes_of(static_cast<std::uint32_t>(json.size()));
  return padded(start + bytes_of(hash(json, hash(start))) + json) + padded(data);
}

class CoveyFile : public FileTest {
 protected:
  std::string saved(const Checkpoint& checkpoint) const {
    write_checkpoint(folder / "out", checkpoint);
    return read_file(folder / "out");
  }
  Checkpoint read(std::string_view bytes, std::string_view member = {}) const {
    return read_checkpoint(folder.write("in", bytes), member);
  }
  std::string refused(std::string_view bytes, std::string_view member = {}) const {
    return short_refusal([&] { read(bytes, member); });
  }
};

TEST_F(CoveyFile, ReadsBackWhatWasWritten) {
  for (const auto kind :
       {CheckpointKind::model, CheckpointKind::ensemble, CheckpointKind::members}) {
    Checkpoint checkpoint = example();
    checkpoint.kind = kind;
    EXPECT_EQ(read(saved(checkpoint)), checkpoint);
  }
}

TEST_F(CoveyFile, ValuesKeepTheirTypeAndEveryBit) {
  Checkpoint checkpoint = example();
  checkpoint.spec = "train = \"caf\xE9.fa\"";
  checkpoint.task["all"] =
      Value::List{Value(),  true,      1,         1.0,       0.1 + 0.2, 5e-324,    1e300,
                  HUGE_VAL, -HUGE_VAL, INT64_MIN, INT64_MAX, "é\n\"",   "caf\xE9", Value::List{}};
  EXPECT_EQ(read(saved(checkpoint)), checkpoint);

  checkpoint.task = {{"nan", NAN}, {"zero", -0.0}};
  checkpoint.members[0].tensors["bias"].values = {std::bit_cast<float>(0x7FC01234U)};
  const Checkpoint found = read(saved(checkpoint));
  EXPECT_TRUE(std::isnan(found.task.at("nan").real()));
  EXPECT_TRUE(std::signbit(found.task.at("zero").real()));
  EXPECT_EQ(std::bit_cast<std::uint32_t>(found.members[0].tensors.at("bias").values[0]),
            0x7FC01234U);
}

TEST_F(CoveyFile, OneMemberIsReadWithoutTheOthers) {
  std::string bytes = saved(example());
  bytes[bytes.size() - 128] ^= 1;
  EXPECT_THAT(read(bytes, "t000.refit.s1").members, ElementsAre(example().members[1]));
  EXPECT_EQ(refused(bytes, "t000.refit.s0"),
            R"(in: the file is damaged: tensor "weight" of member "t000.refit.s0" does not match )"
            "its checksum");
  EXPECT_EQ(refused(bytes, "t1"),
            R"(in: there is no member "t1"; the file holds "t000.refit.s0" and "t000.refit.s1")");
}

TEST_F(CoveyFile, EveryTruncationIsDetected) {
  const std::string bytes = saved(example());
  EXPECT_THAT(refused(""), HasSubstr("empty"));
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_THAT(refused(bytes.substr(0, size)), StartsWith("in: the file is truncated")) << size;
  }
}

TEST_F(CoveyFile, EveryFlippedByteIsDetected) {
  const std::string bytes = saved(example());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    for (const char bits : {'\x01', '\xFF'}) {
      std::string damaged = bytes;
      damaged[i] = static_cast<char>(damaged[i] ^ bits);
      ASSERT_THAT(refused(damaged), AllOf(StartsWith("in: "), HasSubstr("damaged"))) << i;
    }
  }
}

TEST_F(CoveyFile, TrailingBytesAreDetected) {
  EXPECT_THAT(refused(saved(example()) + '\0'), HasSubstr("damaged"));
}

TEST_F(CoveyFile, ANewerFormatIsRefusedWithBothNumbers) {
  Checkpoint checkpoint = example();
  checkpoint.format = 7;
  EXPECT_THAT(refused(saved(checkpoint)), AllOf(HasSubstr("version 7"), HasSubstr("version 1")));
}

TEST_F(CoveyFile, AnotherKindOfFileIsRefused) {
  EXPECT_THAT(refused(">a\nACGT\n"), HasSubstr("not a .covey file"));
  EXPECT_THAT(refusal([&] { read_checkpoint(folder / "no"); }), HasSubstr("No such file"));
}

TEST_F(CoveyFile, FollowsItsSpecificationAndIgnoresUnknownKeys) {
  for (const std::string key : {"\"kind\"", "\"id\"", "\"name\""}) {
    const Checkpoint found = read(made_by_hand(key, R"("later": {"x": [1]}, )" + key));
    EXPECT_THAT(found.members, ElementsAre(StoredMember{
                                   .id = "a", .step = 3, .tensors = {{"w", {{2}, {1.5, -2}}}}}));
  }
}

TEST_F(CoveyFile, SizesInTheHeaderNeverDriveAnAllocation) {
  const std::string_view place = R"([2], "offset": 0, "bytes": 8)";
  for (const char* claim :
       {R"([1099511627776], "offset": 0, "bytes": 4398046511104)",
        R"([1099511627776], "offset": 0, "bytes": 8)",
        R"([4611686018427387906], "offset": 0, "bytes": 8)", R"([-1, -2], "offset": 0, "bytes": 8)",
        R"([2], "offset": 0, "bytes": 9223372036854775807)",
        R"([2], "offset": 0, "bytes": 18446744073709551615)", R"([2], "offset": 64, "bytes": 8)"}) {
    EXPECT_THAT(refused(made_by_hand(place, claim)), StartsWith("in: ")) << claim;
  }
}

TEST_F(CoveyFile, AFaultyHeaderIsRefusedByField) {
  EXPECT_THAT(refused(made_by_hand("{", "")), HasSubstr("no JSON object"));
  EXPECT_THAT(refused(made_by_hand("\"step\"", "\"x\"")), HasSubstr("\"step\" is missing"));
  EXPECT_THAT(refused(made_by_hand("\"m\"", "5")), HasSubstr("\"model\" is not text"));
  EXPECT_THAT(refused(made_by_hand("f32", "f16")), HasSubstr("dtype \"f16\""));
  EXPECT_THAT(refused(made_by_hand("\"members\"", R"("members": [], "x")")), HasSubstr("is empty"));
  const std::string deep = fmt::format("{{\"a\": {}{}}}", repeat("[", 50'000), repeat("]", 50'000));
  EXPECT_THAT(refused(made_by_hand("{}", deep)), HasSubstr("nested deeper than the limit of 64"));
}

TEST_F(CoveyFile, NothingIsWrittenThatCouldNotBeRead) {
  Checkpoint checkpoint = example();
  checkpoint.members[0].tensors["weight"].shape = {5};
  EXPECT_THROW(saved(checkpoint), Error);
  EXPECT_THROW(saved({}), Error);
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace covey::io
