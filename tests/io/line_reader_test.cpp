// Lines from plain, gzipped and re-encoded files.
#include "io/line_reader.h"

#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "fixture.h"

namespace covey::io {
namespace {

using namespace std::string_literals;

class Lines : public FileTest {
 protected:
  std::string read(std::string_view content) const {
    return read_text(folder.write("in", content));
  }
  std::string refused(std::string_view content) const {
    return short_refusal([&] { read(content); });
  }
};

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST_F(Lines, EndInAnyOfThreeWaysOrWithTheFile) {
  EXPECT_EQ(read("a\nb\r\nc\rd\r\r\ne"), "a\nb\nc\nd\n\ne\n");
  EXPECT_EQ(read(""), "");
}

TEST_F(Lines, ACrlfThatTwoBlocksShareIsOneLineEnd) {
  const std::string line(ByteReader::kBlockSize - 1, 'a');
  EXPECT_EQ(read(line + "\r\nb\r\n"), line + "\nb\n");
}

TEST_F(Lines, MaySpanManyBlocks) {
  const std::string text = std::string(5'000'000, 'a') + "\nb\n";
  EXPECT_TRUE(read(text) == text);
  LineReader lines(folder.write("in", gzip(text)));
  EXPECT_EQ(lines.next().value().size(), 5'000'000);
  EXPECT_EQ(lines.next(), "b");
  EXPECT_EQ(lines.next(), std::nullopt);
}

TEST_F(Lines, LoseTheirByteOrderMarks) { EXPECT_EQ(read("\uFEFFa\n\uFEFFb\n"), "a\nb\n"); }

TEST_F(Lines, PeekingConsumesNothing) {
  LineReader lines(folder.write("in", "a\nb\nc"));
  EXPECT_EQ(lines.next(), "a");
  EXPECT_THAT(lines.peek(5), ElementsAre("b", "c"));
  EXPECT_EQ(lines.next(), "b");
  EXPECT_EQ(lines.line_number(), 2);
}

TEST_F(Lines, Utf16IsDecodedWithOrWithoutAMark) {
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(read(utf16(u"\uFEFFé\r\n€🧬", big_endian)), "é\n€🧬\n");
    EXPECT_EQ(read(gzip(utf16(u"seq\nACGT\n", big_endian))), "seq\nACGT\n");
  }
}

TEST_F(Lines, AUtf16PairMaySpanTwoBlocks) {
  const std::size_t size = ByteReader::kBlockSize / 2 - 1;
  EXPECT_EQ(read(utf16(std::u16string(size, u'a') + u"🧬", false)),
            std::string(size, 'a') + "🧬\n");
}

TEST_F(Lines, AUtf8CharacterMaySpanTwoBlocks) {
  for (std::size_t cut = 1; cut <= 4; ++cut) {
    const std::string text = std::string(ByteReader::kBlockSize - cut, 'a') + "🧬\n";
    EXPECT_TRUE(read(text) == text) << cut;
  }
}

TEST_F(Lines, BytesThatAreNotUtf8AreWindows1252) {
  EXPECT_EQ(read("caf\xE9 \x80\x8E\x9F \u00E9\xC3"), "café €ŽŸ éÃ\n");
}

TEST_F(Lines, AccentsAreComposed) {
  LineReader lines(folder.write("in", "e\u0301te\u0301\n\u1112\u1161\u11AB a\u0301"));
  EXPECT_THAT(lines.peek(2), ElementsAre("\u00E9t\u00E9", "\uD55C \u00E1"));
}

TEST_F(Lines, AGzipBombIsRefusedBeforeItsFirstLine) {
  const fs::path file = folder.write("in", repeat(gzip(repeat("1,2\n", 1 << 18)), 70));
  EXPECT_THAT(refusal([&] { LineReader(file).next(); }), HasSubstr("100 times its packed size"));
}

TEST_F(Lines, WhatIsNotTextIsRefusedByName) {
  EXPECT_THAT(refused("\x7F"s + "ELF\0\0\1"s), StartsWith("in: the file holds zero bytes"));
  EXPECT_THAT(refused("\xFF\xFE\0\0a\0\0\0"s), HasSubstr("UTF-32"));
  EXPECT_THAT(refused("\xFF\xFEz\0z"s), HasSubstr("middle of a character"));
  EXPECT_THAT(refused("\xFF\xFE\0\xDC"s), HasSubstr("damaged"));
  EXPECT_THAT(refused("PK\x03\x04"), HasSubstr("workbook"));
  EXPECT_THAT(refused("\xFD\x37zXZ"), HasSubstr("xz"));
  EXPECT_THAT(refused("BZh91AY&SY"), HasSubstr("bzip2"));
}

TEST_F(Lines, AMissingFileOrAFolderIsRefused) {
  EXPECT_EQ(short_refusal([&] { read_text(folder / "no"); }),
            "no: cannot read: No such file or directory");
  EXPECT_THAT(refusal([&] { read_text(folder.path()); }), HasSubstr("Is a directory"));
}

TEST_F(Lines, EveryGzipMemberIsRead) {
  EXPECT_EQ(read(gzip("a\nb") + gzip("") + gzip("c\n") + "\0\0"s), "a\nbc\n");
}

TEST_F(Lines, EveryTruncationOfGzipIsRefused) {
  const std::string packed = gzip("ACGTTGCA\nGGGTTACA\n");
  for (std::size_t size = 2; size < packed.size(); ++size) {
    EXPECT_THAT(refused(packed.substr(0, size)), HasSubstr("truncated")) << size;
  }
}

TEST_F(Lines, BgzipCutBetweenTwoMembersIsRefused) {
  const std::string extra = "BC\2\0\0\0"s;
  const std::string members = gzip("a\n", extra) + gzip("b\n", extra);
  EXPECT_EQ(read(members + gzip("", extra)), "a\nb\n");
  EXPECT_THAT(refused(members), HasSubstr("truncated"));
}

TEST_F(Lines, DamagedGzipAndTextAfterGzipAreRefused) {
  std::string packed = gzip("ACGT\n");
  EXPECT_THAT(refused(packed + "ACGT\n"), HasSubstr("damaged"));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(refused(packed), HasSubstr("damaged"));
}

TEST_F(Lines, ComeThroughAPipeThatDeliversOneByteAtATime) {
  const fs::path pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::jthread writer([&] {
    std::ofstream stream(pipe);
    for (const char byte : gzip("a\nb\n")) stream << byte << std::flush;
  });
  EXPECT_EQ(read_text(pipe), "a\nb\n");
}

}  // namespace
}  // namespace covey::io
