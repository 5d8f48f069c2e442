// Every way of saving a genome, with and without an index, gives the same stretches.
#include "io/genome.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "fixture.h"
#include "io/genome_index.h"
#include "io/sets/sets.h"

namespace covey::io {
namespace {

struct SavedGenome {
  std::string text{};
  std::string index{};
};

/// In blocks of this many bytes, with the empty one that ends the file.
std::string bgzip_in_blocks(std::string_view text, std::size_t block_size) {
  using namespace std::string_literals;
  std::string packed;
  for (bool ended = false; !ended; text.remove_prefix(std::min(block_size, text.size()))) {
    ended = text.empty();
    std::string block = gzip(std::string(text.substr(0, block_size)), "BC\x02\0\0\0"s);
    block[16] = static_cast<char>((block.size() - 1) % 256);
    block[17] = static_cast<char>((block.size() - 1) / 256);
    packed += block;
  }
  return packed;
}

class GenomeFile : public SequenceTest {
 protected:
  GenomeFile() {
    // The first is longer than a block of text.
    for (const auto& [name, length] : {std::pair("chr2", 70'000), {"chr1", 600}, {"tiny", 1}}) {
      std::string bases(length, 'N');
      for (char& base : bases) base = "ACGTACGTacgtNRy"[random_() % 15];
      records.emplace_back(name, bases);
    }
  }

  SavedGenome save(std::size_t line_bases, std::string_view line_end) const {
    SavedGenome saved;
    for (const auto& [name, bases] : records) {
      saved.text += fmt::format(">{} a remark{}", name, line_end);
      const std::size_t width = std::min(line_bases, bases.size());
      saved.index += fmt::format("{}\t{}\t{}\t{}\t{}\n", name, bases.size(), saved.text.size(),
                                 width, width + line_end.size());
      for (std::size_t at = 0; at < bases.size(); at += width)
        saved.text.append(bases, at, width).append(line_end);
    }
    return saved;
  }

  /// Asks for stretches that overlap and hang over the ends, and checks them against the records.
  IndexUse check(std::string_view genome, std::string_view index = "") {
    fs::remove(folder / "genome.fai");
    if (!index.empty()) folder.write("genome.fai", index);
    GenomeQuery query(folder.write("genome", genome));
    for (const auto& [name, bases] : records) {
      std::vector<Stretch>& stretches = query.chromosome(name).stretches;
      stretches = {{-5, 3}, {std::ssize(bases) - 1, std::ssize(bases) + 9}, {0, std::ssize(bases)}};
      for (int i = 0; i < 20; ++i) {
        const auto start = static_cast<std::int64_t>(random_() % bases.size());
        stretches.push_back({start, start + 1 + static_cast<std::int64_t>(random_() % 200)});
      }
    }
    const IndexUse use = read_by_index(query, [] {});
    if (use != IndexUse::used) scan_genome(query, [] {});
    for (const auto& [name, bases] : records) {
      const Chromosome& chromosome = query.chromosome(name);
      EXPECT_EQ(chromosome.length, std::ssize(bases));
      for (const Stretch& stretch : chromosome.stretches) {
        const std::int64_t start = std::max<std::int64_t>(stretch.start, 0);
        EXPECT_TRUE(stretch.letters == bases.substr(start, stretch.end - start))
            << name << ':' << stretch.start << '-' << stretch.end;
      }
    }
    return use;
  }

  std::string fault(std::string_view genome) const {
    return refused("chr1\t0\t4\n", {.genome = folder.write("genome", genome), .peak_width = 0});
  }

  std::vector<std::pair<std::string, std::string>> records;

 private:
  std::mt19937 random_{1};
};

TEST_F(GenomeFile, GivesTheSameWrappedOrNotPackedOrNotAndIndexedOrNot) {
  for (const SavedGenome& saved : {save(60, "\n"), save(7, "\r\n"), save(100'000, "\n")}) {
    EXPECT_EQ(check(saved.text), IndexUse::none);
    EXPECT_EQ(check(saved.text, saved.index), IndexUse::used);
    EXPECT_EQ(check(gzip(saved.text), saved.index), IndexUse::none);
    EXPECT_EQ(check(bgzip_in_blocks(saved.text, 9000)), IndexUse::none);
    EXPECT_EQ(check(bgzip_in_blocks(saved.text, 9000), saved.index), IndexUse::used);
  }
}

TEST_F(GenomeFile, NeedsNoTidyLinesWithoutAnIndex) {
  check("\xEF\xBB\xBF; old comment\n\n" + save(50, "\r").text);
  check(save(10, " \n\n").text);
  std::string joined = save(60, "\n").text;
  joined.erase(joined.find(">chr1") - 1, 1);
  joined.pop_back();
  check(joined);
}

TEST_F(GenomeFile, AnIndexThatDoesNotFitIsNotBelieved) {
  const SavedGenome old = save(60, "\n");
  EXPECT_EQ(check(save(70, "\n").text, old.index), IndexUse::unfit);
  EXPECT_EQ(check(save(60, "\r\n").text, old.index), IndexUse::unfit);
  EXPECT_EQ(check(old.text, old.index.substr(0, old.index.find("tiny"))), IndexUse::unfit);
  for (const char* index : {"nonsense\n", "chr2\t70000\t15\t0\t0\n", "chr2\t9\t-1\t60\t61\n", "\n"})
    EXPECT_EQ(check(old.text, index), IndexUse::unfit) << index;

  // These two keep the file's size, and every header's place.
  std::string moved = old.text;
  const std::size_t line_end = moved.find('\n', 1000);
  std::swap(moved[line_end], moved[line_end + 1]);
  EXPECT_EQ(check(moved, old.index), IndexUse::unfit);
  std::swap(records[0].first, records[1].first);
  EXPECT_EQ(check(save(60, "\n").text, old.index), IndexUse::unfit);
}

TEST_F(GenomeFile, AStaleIndexGetsAWarningAndNothingIsWritten) {
  const SequenceOptions options{.genome = folder.write("ref/genome", save(70, "\n").text)};
  const fs::path peaks = folder.write("peaks", "chr1\t100\t200\n");
  std::string warnings;
  const Services services{.warn = [&](const std::string& text) { warnings += text; }};
  const Sequences plain = read_sequence_files({&peaks, 1}, options, services).front();
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "ref"), {}), 1);
  folder.write("ref/genome.fai", save(60, "\n").index);
  EXPECT_EQ(read_sequence_files({&peaks, 1}, options, services).front().bases, plain.bases);
  EXPECT_THAT(warnings, HasSubstr("genome.fai does not fit"));
}

TEST_F(GenomeFile, WhatIsNoGenomeIsRefused) {
  EXPECT_THAT(fault(""), HasSubstr("no records"));
  EXPECT_THAT(fault("chr1\t4\t6\t4\t5\n"), StartsWith("genome:1: expected a header"));
  EXPECT_THAT(fault(">chr1\nACGT\n61 ACGT\n"), StartsWith("genome:3: '6' is not a base"));
  EXPECT_THAT(fault(">chr1\nACLT\n"), HasSubstr("position 3 of record \"chr1\""));
  EXPECT_THAT(fault(">chr1\nACGT\n>chr1\nTTTT\n"), HasSubstr("two records are named \"chr1\""));
}

TEST_F(GenomeFile, DamageIsReportedWithAnIndexToo) {
  const SavedGenome saved = save(60, "\n");
  folder.write("genome.fai", saved.index);
  std::string packed = bgzip_in_blocks(saved.text, 9000);
  EXPECT_THAT(fault(packed.substr(0, packed.size() / 2)), HasSubstr("truncated"));
  packed[packed.size() - 100] ^= 1;
  EXPECT_THAT(fault(packed), HasSubstr("damaged"));
}

}  // namespace
}  // namespace covey::io
