// Files of peaks, and the windows that they take from a genome.
#include <fmt/format.h>

#include <string>
#include <vector>

#include "fixture.h"
#include "io/sets/sets.h"

namespace covey::io {
namespace {

using ::testing::Not;

//                                0         10        20
constexpr std::string_view kChr1 = "AACCGGTTACGATCAGCTAGGCATTGCAAT";

class PeakFile : public SequenceTest {
 protected:
  SequenceOptions options{
      .genome =
          folder.write("genome.fa", fmt::format(">chr1\n{}\n>chrM\nNNNNNNNNGATTACA\n", kChr1)),
      .peak_width = 5};
  std::string warnings;

  Sequences peaks(std::string_view content) {
    const fs::path file = folder.write("in", content);
    const Services services{.warn = [this](const std::string& text) { warnings += text; }};
    return read_sequence_files({&file, 1}, options, services).front();
  }
  std::string windows(std::string_view content) {
    return fmt::format("{}", fmt::join(letters(peaks(content)), " "));
  }
  std::string fault(std::string_view content) const { return refused(content, options); }
};

TEST_F(PeakFile, WithoutAGenomeTheMessageAsksForOne) {
  for (const char* text :
       {"chr1\t100\t200\n", "track name=peaks\n1\t100\t200\tpeak\t5\t+\n",
        "chrom,start,end\nchr1,5,9\n", "chr1\t5\t90\tGATA\nchr1\t5\t90\tCTCF\n"}) {
    EXPECT_THAT(refused(text), AllOf(HasSubstr("a genome is needed"), HasSubstr("data.genome")));
  }
  options.genome = folder / "absent.fa";
  EXPECT_THAT(fault("chr1\t5\t9\n"), AllOf(StartsWith("absent.fa: "), HasSubstr("data.genome")));
}

TEST_F(PeakFile, AWindowLiesAroundTheMiddleWhereThereIsNoSummit) {
  for (const char* rest :
       {"", "\tname", "\tCTCF\t900", "\t.\t0\t+", "\t.\t0\t.\t4\t16", "\t.\t0\t.\t2.5\t-1\t3.1",
        "\t.\t0\t+\t4\t16\t255,0,0\t2", "\t.\t0\t+\t0\t0\t0\t2\t3,3,\t0,9,",
        "\t.\t0\t.\t4\t16\t0\t1\t12\t0\t2.5\t7\t3", "\t.\t0\t.\t2.5\t-1\t3.1\t-1"}) {
    EXPECT_EQ(windows(fmt::format("chr1\t4\t16{}\n", rest)), "ACGAT") << rest;
  }
  EXPECT_EQ(windows("chr1\t10\t11\tsummit_1\t7.5\nchr1\t8\t13\tb\t2\n"), "ACGAT ACGAT");
  options.peak_width = 4;
  EXPECT_EQ(windows("chr1\t8\t12\n"), "ACGA");
}

TEST_F(PeakFile, EveryWayOfSavingGivesTheWindowsAroundTheSummits) {
  const std::string one = "chr1\t8\t28\ta\t41\t.\t4.9\t6.5\t4.1\t2";
  const std::string two = "chr1\t2\t22\tb\t76\t.\t0\t0\t0\t18";
  const std::string macs = "# MACS\n\nchr\tstart\tend\tlength\tabs_summit\tpileup\tname\n";
  const std::vector<std::string> forms{
      one + "\n" + two,
      gzip(one + "\r\n\r\n" + two + "\r\n"),
      "browser position chr1:1-9\n# mine\ntrack name=\"a, b\" type=narrowPeak\n" + one +
          "\ntrack name=more\n" + two,
      one + "\t2.1\t2.2\t7\t9\n" + two + "\t2.1\t2.2\t7\t9\n",
      "My peaks\n" + one + "\n" + two,
      "V1\tV2\tV3\tname\tV5\tV6\tV7\tV8\tV9\tV10\n" + one + "\n" + two,
      "#chrom\tchromStart\tchromEnd\tname\tscore\tstrand\tsignalValue\tpValue\tqValue\tpeak"
      "\n" +
          one + "\n" + two,
      "chr1 8 28 a 41 . 4.9 6.5 4.1 2\nchr1  2 22 b 76 . 0 0 0 18\n",
      "1;8;28;a;41;.;4,9;6,5;4,1;2\n\"1\";2;22;b;76;.;0;0;0;18\n",
      "NAME,End,Summit,Start,Chr\na,28,2,8,chr1\nb,22,18,2,Chr1\n",
      macs + "chr1\t9\t28\t20\t11\t7\ta\nchr1\t3\t22\t20\t21\t9\tb\n",
  };
  for (const std::string& text : forms) {
    EXPECT_EQ(windows(text), "ACGAT AGGCA") << text;
    EXPECT_THAT(peaks(text).names, ElementsAre("a", "b")) << text;
    EXPECT_THAT(peaks(text).targets, IsEmpty()) << text;
  }
}

TEST_F(PeakFile, PositionsMayBeWrittenAsRAndPandasDo) {
  EXPECT_EQ(windows("chr1\t1e+01\t11.0\nchr1\t1.0E+01\t1.10E+01\n"), "ACGAT ACGAT");
  EXPECT_EQ(windows(",chrom,start,end,summit\n0,chr1,16,24,20\n"), "AGGCA");
  options.peak_width = 0;
  EXPECT_EQ(
      windows("\"seqnames\" \"start\" \"end\" \"width\" \"strand\"\n\"1\" \"chr1\" 1 4 4 \"*\"\n"
              "\"2\" \"chr1\" 5 6 2 \"-\"\n"),
      "AACC CC");
}

TEST_F(PeakFile, PositionsMayBeGrouped) {
  options.genome = folder.write("long.fa", ">chr1\n" + std::string(1000, 'A') + "GATTC\n");
  EXPECT_EQ(windows("chr1\t1,000\t1,005\nchr1\t1.000\t1.005\nchr1\t1 000\t1'005\n"),
            "GATTC GATTC GATTC");
}

TEST_F(PeakFile, APeakWithoutANameGoesByItsPlace) {
  EXPECT_THAT(peaks("chr1\t4\t16\t.\nchr1\t5\t9\tx\n").names, ElementsAre("chr1:4-16", "x"));
}

TEST_F(PeakFile, TheMinusStrandIsReverseComplemented) {
  EXPECT_EQ(windows("chr1\t8\t13\t.\t0\t-\nchr1\t8\t13\t.\t0\t+\n"), "ATCGT ACGAT");
  EXPECT_EQ(windows("chr1\t8\t13\t-\n"), "ATCGT");
}

TEST_F(PeakFile, WhatHangsOverAChromosomesEndIsN) {
  EXPECT_EQ(windows("chr1\t0\t1\t.\t0\t+\nchr1\t26\t32\t.\t0\t+\nchr1\t0\t1\t.\t0\t-\n"),
            "NNAAC AATNN GTTNN");
  options.peak_width = 0;
  EXPECT_EQ(windows("chr1\t0\t2\nchr1\t26\t40\n"), "AA CAAT");
  EXPECT_THAT(fault("chr1\t5\t5\n"), StartsWith("in:1: the peak has no bases"));
}

TEST_F(PeakFile, ChromosomesMatchWithOrWithoutChrButTheVeryNameWins) {
  EXPECT_EQ(windows("1\t8\t13\nMT\t8\t13\nchr1\t8\t13\n"), "ACGAT GATTA ACGAT");
  options.genome = folder.write("both.fa", ">1\nAAAAA\n>chr1\nCCCCC\n>2 dna\nGGGGG\n");
  EXPECT_EQ(windows("chr1\t0\t5\n1\t0\t5\nchr2\t0\t5\n"), "CCCCC AAAAA GGGGG");
}

TEST_F(PeakFile, PeaksOutsideTheGenomeAreRefusedOrLeftOutOnRequest) {
  const char* text = "chr1\t8\t13\tneg\nchrEBV\t8\t13\tneg\nchr1\t28\t33\tneg\nchr1\t0\t5\tpos\n";
  EXPECT_THAT(fault(text), AllOf(StartsWith("in:2: chromosome \"chrEBV\" is not in genome.fa"),
                                 HasSubstr("data.skip_unreadable"), HasSubstr("2 of the 4")));
  options.skip_unreadable = true;
  EXPECT_EQ(windows(text), "ACGAT AACCG");
  EXPECT_THAT(warnings, HasSubstr("leaving out 2 of the 4"));
  EXPECT_THAT(peaks(text).targets, ElementsAre(0, 1));
  EXPECT_THAT(fault("chr1\t28\t33\n"), AllOf(HasSubstr("has 30 bases"), HasSubstr("assembly")));
}

TEST_F(PeakFile, WindowsThatAreAllNStayWithAWarningUnlessAllAre) {
  EXPECT_EQ(windows("chr1\t8\t13\nchrM\t0\t5\n"), "ACGAT NNNNN");
  EXPECT_THAT(warnings, AllOf(HasSubstr("in:2: the window is all N"), HasSubstr("1 of the 2")));
  EXPECT_THAT(fault("chrM\t0\t5\n"), HasSubstr("every window is all N"));
}

TEST_F(PeakFile, AFaultyRowIsNamedAndNeverTakenForATitle) {
  const std::string good = "chr1\t8\t13\nchr1\t8\t13\nchr1\t8\t13\n";
  for (const char* row :
       {"chr1\t13\t8", "chr1\t-1\t8", "chr1\t1x\t8", "chr2\tNA\tNA", "chr1\t\t", "chr1\t1.5\t8",
        "chr1\t1E+01\t20", "chr1\t8", "\t8\t13", "chr1\t8\t13\tx"}) {
    EXPECT_THAT(fault(fmt::format("{}\n{}", row, good)), StartsWith("in:1: ")) << row;
    EXPECT_THAT(fault(good + row), StartsWith("in:4: ")) << row;
  }
  EXPECT_THAT(fault("chr1\t8\t28\ta\t41\t.\t4.9\t6.5\t4.1\t25\n"), HasSubstr("outside this peak"));
  EXPECT_THAT(fault("chr,start,end,strand\nchr1,8,13,rev\n"), HasSubstr("the strand"));
  EXPECT_THAT(fault("chr,start,end\n"), HasSubstr("a header but no rows"));
}

TEST_F(PeakFile, AScoreIsTheTargetOnlyOnRequest) {
  const char* text = "chr1\t8\t13\ta\t41\nchr1\t0\t5\tb\t76\n";
  EXPECT_THAT(peaks(text).targets, IsEmpty());
  options.target_column = "5";
  EXPECT_THAT(peaks(text).targets, ElementsAre(41, 76));
}

TEST_F(PeakFile, LabelsAreNeverTakenForPositivesInSilence) {
  EXPECT_THAT(peaks("chr,start,end,label\nchr1,8,13,0\nchr1,0,5,1\n").targets, ElementsAre(0, 1));
  EXPECT_THAT(peaks("chr1\t8\t13\tbound\nchr1\t0\t5\tunbound\n").targets, ElementsAre(1, 0));
  const std::string text = repeat("chr1\t8\t13\t1\n", 1100) + "chr1\t0\t5\t0\n";
  EXPECT_THAT(fault(text), HasSubstr("set data.target_column to 4"));
  options.target_column = "none";
  EXPECT_THAT(peaks(text).targets, IsEmpty());
}

TEST_F(PeakFile, SequencesBesideTheCoordinatesAreTakenAsTheyAre) {
  EXPECT_EQ(windows("chrom,start,end,seq\nchr1,8,13,TT\n"), "TT");
  options.read_targets = false;
  EXPECT_EQ(windows("chr1\t8\t12\tTTTT\n"), "TTTT");
  options.sequence_column = "probe";
  EXPECT_EQ(windows("chr1\t8\t13\n"), "ACGAT");
}

TEST_F(PeakFile, PeaksAndSequencesMayBeReadTogether) {
  const std::vector<fs::path> files{folder.write("a", "chr1\t8\t13\n"),
                                    folder.write("b", ">b\nTT\n"),
                                    folder.write("c", "chr1\t0\t5\n")};
  std::vector<std::string> all;
  for (const Sequences& each : read_sequence_files(files, options, {}))
    all.push_back(letters(each).at(0));
  EXPECT_THAT(all, ElementsAre("ACGAT", "TT", "AACCG"));
}

TEST_F(PeakFile, WindowsBeyondTheLimitAreRefusedBeforeTheGenomeIsRead) {
  options.peak_width = 0;
  EXPECT_THAT(fault("chr1\t0\t5000000000\n"),
              AllOf(HasSubstr("limit"), Not(HasSubstr("assembly"))));
}

}  // namespace
}  // namespace covey::io
