// FASTA, single sequences, other formats, and the real files.
#include "io/sequences.h"

#include <map>
#include <numeric>

#include "fixture.h"

namespace covey::io {
namespace {

using Fasta = SequenceTest;
using OtherFormats = SequenceTest;

TEST_F(Fasta, JoinsWrappedLinesAndNamesRecordsByTheirFirstWord) {
  const Sequences found =
      read("; old comment\n\n>one first\nACG\nTA\n\n> two\tsecond\nG\n>\nAC GT");
  EXPECT_THAT(letters(found), ElementsAre("ACGTA", "G", "ACGT"));
  EXPECT_THAT(found.names, ElementsAre("one", "two", ""));
  EXPECT_THAT(found.targets, IsEmpty());
  EXPECT_EQ(found.layout, "FASTA");
  EXPECT_EQ(found.t_count, 2);
}

TEST_F(Fasta, FindsLabelsWithinItsHeaders) {
  for (const char* text :
       {">neg_0\nAC\n>pos_1\nGT\n>Neg2\nA", ">a label=0\nAC\n>b label=1\nGT\n>c label=0\nA"})
    EXPECT_THAT(read(text).targets, ElementsAre(0, 1, 0)) << text;
  EXPECT_THAT(read(">pos_0\nAC\n>pos_1\nGT\n>pos_2\nA").targets, IsEmpty());
  EXPECT_THAT(read(">chr1\nAC\n>chr2\nGT\n>scaffold3\nA").targets, IsEmpty());
  EXPECT_THAT(read(">intron_0\nAC\n>exon_1\nGT\n>utr_2\nA", {.positive_label = "exon"}).targets,
              ElementsAre(0, 1, 0));
}

TEST_F(Fasta, MayHaveATitleButNoBasesAboveItsFirstRecord) {
  EXPECT_THAT(letters(read("My sequences\n\n>a\nACGT\n>b\nGG")), ElementsAre("ACGT", "GG"));
  EXPECT_THAT(refused("ACGTACGT\n>a\nACGT"), HasSubstr(":1: these bases belong to no"));
}

TEST_F(OtherFormats, AMeasureBesideLabelsIsForTheUserToChoose) {
  const char* const text = "seq,is_bound,score\nACGT,1,0.5\nGGCA,0,0.1\n";
  EXPECT_THAT(refused(text), HasSubstr("data.target_column"));
  EXPECT_THAT(read(text, {.target_column = "is_bound"}).targets, ElementsAre(1, 0));
}

TEST_F(Fasta, TakesLowerCaseRnaAndAmbiguityCodes) {
  const Sequences found = read(gzip(">a\r\nacgtUun\r\nRYSWKMBDHVrv\r\n"));
  EXPECT_THAT(letters(found), ElementsAre("ACGTTTN" + std::string(12, 'N')));
  EXPECT_EQ(found.t_count, 1);
  EXPECT_EQ(found.u_count, 2);
}

TEST_F(Fasta, HeadersThatAreNothingButLabelsAreTheTargets) {
  EXPECT_THAT(read(">1\nA\n>0\nC\n>1\nG\n").targets, ElementsAre(1, 0, 1));
  EXPECT_THAT(read(">neg\nA\n>Pos\nC\n>neg\nG\n").targets, ElementsAre(0, 1, 0));
  EXPECT_THAT(read(">1\nA\n>0\nC\n>1\nG\n", {.target_column = "none"}).targets, IsEmpty());
  for (const char* text : {">0\nA\n>1\nC\n", ">0\nA\n>1\nC\n>2\nG\n", ">0\nA\n>0\nC\n>0\nG\n"})
    EXPECT_THAT(read(text).targets, IsEmpty()) << text;
}

TEST_F(Fasta, ABadLetterIsNamedWithItsLineAndRecord) {
  EXPECT_EQ(refused(">a\nACGT\n>chr2:100-201\nACGT\nMKVL\n"),
            "in:5: 'L' is not a base (record \"chr2:100-201\"); is this a protein file?");
  EXPECT_THAT(refused(">a\nAC-GT\n"), HasSubstr("remove its gaps"));
  EXPECT_THAT(refused(">a\nACéGT\n"), HasSubstr("'é' is not a base"));
  EXPECT_THAT(refused(">a\nACGT>b\nACGT\n"), HasSubstr("'>' is not a base"));
}

TEST_F(Fasta, AnEmptyRecordIsRefused) {
  EXPECT_THAT(refused(">a\n\n>b\nACGT\n"), StartsWith("in:1: record \"a\" has no bases"));
  EXPECT_THAT(refused(">a\nACGT\n>b"), StartsWith("in:3: record \"b\" has no bases"));
}

TEST_F(OtherFormats, AFileWithoutRowsIsRefused) {
  EXPECT_EQ(refused(""), "in: the file is empty");
  EXPECT_EQ(refused(gzip("")), "in: the file is empty");
  EXPECT_EQ(refused("\n# nothing\n"), "in: the file is empty");
  EXPECT_EQ(refused("seq\tlabel\n"), "in: the file has a header but no rows");
}

TEST_F(OtherFormats, AreRefusedByName) {
  EXPECT_THAT(refused("@read\nACGT\n+\n\"III\n"), HasSubstr("FASTQ"));
  EXPECT_THAT(refused("##fileformat=VCFv4.2\n1\t5\t.\tA\t.\n"), HasSubstr("VCF"));
  EXPECT_THAT(refused("chr1\thavana\tgene\t5\t9\t.\t+\n"), HasSubstr("GFF"));
  EXPECT_THAT(refused("LOCUS       X  50 bp    DNA\n"), HasSubstr("GenBank"));
  EXPECT_THAT(refused("1,2\n3,4\n"), HasSubstr("no column holds DNA or RNA"));
}

TEST(AppendSequence, AddsARowOrChangesNothing) {
  Sequences sequences;
  append_sequence(sequences, "acgu", "sequence 1");
  EXPECT_EQ(refusal([&] { append_sequence(sequences, "TTL", "sequence 2"); }),
            "sequence 2: 'L' is not a base (position 3); is this a protein file?");
  EXPECT_EQ(refusal([&] { append_sequence(sequences, "", "sequence 2"); }),
            "sequence 2: the sequence is empty");
  append_sequence(sequences, "N", "sequence 2");
  EXPECT_THAT(letters(sequences), ElementsAre("ACGT", "N"));
  EXPECT_EQ(sequences.t_count, 0);
}

// The counts are those of awk on the unpacked files.
TEST(RealSequences, EachFileIsReadWholeOrRefusedForItsReason) {
  SKIP_WITHOUT_REAL_DATA();
  struct Expected {
    std::int64_t rows;
    std::int64_t bases;
    std::int64_t t_count;
    std::int64_t u_count;
    double target_sum;
  };
  const std::map<std::string, Expected> files{
      {"Gm12878.CTCF.top500.w200.fa", {500, 100000, 21112, 0, 0}},
      {"PBM_WT1_REF_R1_combinatorial.txt.gz", {41944, 2516640, 797080, 0, 679656897.75}},
      {"deepRAM_example-input-data.gz", {10000, 1010000, 286059, 0, 2000}},
      {"lsgkm_NFE2.neg.fa", {644, 146034, 30896, 0, 0}},
      {"lsgkm_NFE2.pos.fa", {644, 145294, 29775, 0, 0}},
      {"pysster_QKI_rna.pos.fasta", {1088, 217600, 0, 75238, 0}},
  };
  for (const auto& entry : fs::directory_iterator(testing::real_data("sequences"))) {
    const std::string name = entry.path().filename().string();
    SCOPED_TRACE(name);
    if (name.ends_with(".narrowPeak")) {
      EXPECT_THAT(refusal([&] { read_sequences(entry.path()); }),
                  AllOf(HasSubstr("a genome is needed"), HasSubstr("data.genome")));
      continue;
    }
    const Sequences found = read_sequences(entry.path());
    const Expected& expected = files.at(name);
    EXPECT_EQ(found.rows(), expected.rows);
    EXPECT_EQ(std::ssize(found.bases), expected.bases);
    EXPECT_EQ(found.t_count, expected.t_count);
    EXPECT_EQ(found.u_count, expected.u_count);
    // Each target is rounded to 24 bits.
    EXPECT_NEAR(std::accumulate(found.targets.begin(), found.targets.end(), 0.0),
                expected.target_sum, expected.target_sum * 0x1p-24);
  }
}

TEST(RealSequences, DeepBindsOwnFilesAreReadWhole) {
  SKIP_WITHOUT_REAL_DATA();
  EXPECT_EQ(read_sequences(testing::real_data("deepbind-released/example.seq")).rows(), 4);
  const Sequences found =
      read_sequences(testing::real_data("encode/SP1_GM12878_SP1_HudsonAlpha_B.seq.gz"));
  EXPECT_EQ(found.rows(), 1000);
  EXPECT_EQ(found.layout,
            R"(sequences in column "seq", targets in column "Bound", names in column "EventID")");
}

}  // namespace
}  // namespace covey::io
