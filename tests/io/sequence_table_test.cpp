// Which columns of a table are taken, and which tables are refused.
#include <fmt/format.h>

#include "fixture.h"

namespace covey::io {
namespace {

class SequenceTable : public SequenceTest {
 protected:
  /// Such as "ACGT GG / 1 0 / a b": the sequences, the targets and the names.
  std::string summary(std::string_view content, const SequenceOptions& options = {}) const {
    const Sequences found = read(content, options);
    return fmt::format("{} / {} / {}", fmt::join(letters(found), " "),
                       fmt::join(found.targets, " "), fmt::join(found.names, " "));
  }
};

TEST_F(SequenceTable, ReadsDeepBindFilesWithOrWithoutTheirHeader) {
  const std::string rows = "A\tseq_1\tACGT\t1\nA\tseq_2\tGG\t0\n";
  EXPECT_EQ(summary("FoldID\tEventID\tseq\tBound\n" + rows), "ACGT GG / 1 0 / seq_1 seq_2");
  EXPECT_EQ(summary(rows), "ACGT GG / 1 0 / seq_1 seq_2");
}

TEST_F(SequenceTable, ReadsOneSequencePerLine) {
  EXPECT_EQ(summary("ACGU\r\n\r\ngg\r\n"), "ACGT GG /  / ");
  for (const std::string header : {"Sequence", "DNA", "data", "peak_seq", "# my peaks"}) {
    EXPECT_EQ(summary(header + "\nACGT\nGG\n"), "ACGT GG /  / ") << header;
  }
}

TEST_F(SequenceTable, ReadsTheSameFromEveryWayOfSaving) {
  for (const char* text : {
           "0.5\tACGT\n-2\tGG\n",
           "ACGT 0.5\nGG   -2\n",
           "My probes\t\nExported in May\t\n0.5\tACGT\n-2\tGG\n",
           "LABEL,Sequence\n0.5,ACGT\n-2,GG\n",
           "\"seq\";\"value\"\n\"ACGT\";\"0,5\"\n;\n\"GG\";\"-2\"\n",
           "seq,label,\nACGT,0.5,\nGG,-2,\n",
           "ACGT\t0.5\t\nGG\t-2\n",
           "fragment\tlog2 ratio\nACGT\t0.5\nGG\t-2\n",
           "My peaks\nExported 2024, by the lab\n\nseq,label\nACGT,0.5\nGG,-2\n",
           "Sequences\t\nseq\tlabel\nACGT\t0.5\nGG\t-2\n",
           "#seq\tgc\tlabel\nACGT\t0.5\t0.5\nGG\t1\t-2\n",
           "# sequence data\n0.5 ACGT\n-2 GG\n",
           "seq,label\nACGT,0.5\nseq,label\nGG,-2\n",
           "start,end,seq,ratio\n1,5,ACGT,0.5\n7,9,GG,-2\n",
           "seq,score,label\nACGT,7,0.5\nGG,8,-2\n",
       }) {
    EXPECT_EQ(summary(text), "ACGT GG / 0.5 -2 / ") << text;
  }
}

TEST_F(SequenceTable, ReadsOneRowAndOneBase) {
  EXPECT_EQ(summary("A"), "A /  / ");
  EXPECT_EQ(summary("1\tA"), "A / 1 / ");
  EXPECT_EQ(summary("first,ACGT,0"), "ACGT / 0 / first");
  EXPECT_EQ(summary("A\t1\nN\t0\n"), "A N / 1 0 / ");
  EXPECT_EQ(summary("FoldID EventID seq Bound\nA x C 1"), "C / 1 / x");
  EXPECT_EQ(summary("NA\t1\n"), "NA / 1 / ");
}

TEST_F(SequenceTable, TakesNamesFromAColumnOfDistinctText) {
  EXPECT_EQ(summary("a\tACGT\nb\tGG\n"), "ACGT GG /  / a b");
  EXPECT_EQ(summary("seq1\tACGT\nseq2\tGG\n"), "ACGT GG /  / seq1 seq2");
  EXPECT_EQ(summary("1:5-9\tACGT\n2:7-9\tGG\n"), "ACGT GG /  / 1:5-9 2:7-9");
  EXPECT_EQ(summary("id,seq\n17,ACGT\n4,GG\n"), "ACGT GG /  / 17 4");
  EXPECT_EQ(summary("name,fragment\nx,ACGT\ny,GG\n"), "ACGT GG /  / x y");
}

TEST_F(SequenceTable, ARowIndexIsNeverTheTarget) {
  EXPECT_EQ(summary(",seq\n0,ACGT\n1,GG\n"), "ACGT GG /  / ");
  EXPECT_EQ(summary("0,ACGT\n1,GG\n2,TT\n"), "ACGT GG TT /  / ");
  EXPECT_EQ(summary("1,ACGT,0\n2,GG,1\n"), "ACGT GG / 0 1 / ");
  EXPECT_EQ(summary("\"seq\" \"kd\"\n\"1\" \"ACGT\" 7\n\"2\" \"GG\" 5\n"), "ACGT GG / 7 5 / ");
  EXPECT_EQ(summary("0,ACGT\n1,GG\n"), "ACGT GG / 0 1 / ");
}

TEST_F(SequenceTable, AColumnThatMayBeAFilteredIndexNeedsTheSetting) {
  std::string text;
  for (int i = 0; i < 10; ++i) text += fmt::format("{},ACGT\n", 3 * i);
  EXPECT_THAT(refused(text), AllOf(HasSubstr("column 1 rises"), HasSubstr("data.target_column")));
  EXPECT_EQ(read(text, {.target_column = "1"}).targets.back(), 27);
  EXPECT_THAT(read(text, {.target_column = "none"}).targets, IsEmpty());
}

TEST_F(SequenceTable, SeveralPossibleTargetsNeedTheSetting) {
  const char* text = "seq,rep1,rep2\nACGT,1,2\n";
  EXPECT_THAT(refused(text), StartsWith("in: column \"rep1\" and column \"rep2\" could each be the "
                                        "target; choose with data.target_column"));
  EXPECT_EQ(summary(text, {.target_column = "REP2"}), "ACGT / 2 / ");
  EXPECT_EQ(summary(text, {.target_column = "2"}), "ACGT / 1 / ");
  EXPECT_THAT(refused("chr1\t5\t9\tACGT\n"), HasSubstr("column 2 and column 3"));
  EXPECT_THAT(refused("ACGT,pos,0.7\nGG,neg,0.1\n"), HasSubstr("column 2 and column 3"));
}

TEST_F(SequenceTable, SeveralPossibleSequencesNeedTheSetting) {
  const char* text = "ref,alt,y\nACGT,ACCT,1\n";
  EXPECT_THAT(refused(text),
              AllOf(HasSubstr("\"ref\" and column \"alt\""), HasSubstr("data.sequence_column")));
  EXPECT_EQ(read(text, {.sequence_column = "alt"}).layout,
            R"(sequences in column "alt", targets in column "y", names in column "ref")");
}

TEST_F(SequenceTable, ASettingMustNameAColumn) {
  const char* text = "seq,label\nACGT,1\n";
  EXPECT_THAT(refused(text, {.target_column = "lable"}), HasSubstr("did you mean \"label\"?"));
  EXPECT_THAT(refused(text, {.target_column = "3"}), HasSubstr("numbered 1 to 2"));
  EXPECT_THAT(refused(text, {.sequence_column = "0"}), HasSubstr("numbered 1 to 2"));
  EXPECT_THAT(refused(text, {.target_column = "seq"}), HasSubstr("holds the sequences"));
  EXPECT_THAT(refused("ACGT,1\n", {.target_column = "y"}), HasSubstr("no header has that name"));
}

TEST_F(SequenceTable, AFaultyFirstRowIsNotTakenForAHeaderOrATitle) {
  for (const char* text :
       {"ACLT\t1\nACGT\t0\n", "ACLTACGT\nACGT\n", "MKVLE\tNA\nACGT\t0\n", "id\tACLT\nx\tACGT\n",
        "ACGT\tyes\nACGT\t0\nGG\t1\n", "ACGT\t\nACGT\t0\n", "ACGT\nACGT\t0\nGG\t1\n",
        "0.5\nACGT\t0\nGG\t1\n", "\t1\nACGT\t0\n"}) {
    EXPECT_THAT(refused(text), StartsWith("in:1: ")) << text;
  }
}

TEST_F(SequenceTable, AnUnknownHeaderOverOneColumnNeedsTheSetting) {
  EXPECT_THAT(refused("peaks\nACGT\n"), HasSubstr("data.header"));
  EXPECT_EQ(summary("peaks\nACGT\n", {.format = {.has_header = true}}), "ACGT /  / ");
  EXPECT_EQ(summary("peaks\nACGT\n", {.sequence_column = "peaks"}), "ACGT /  / ");
}

TEST_F(SequenceTable, ProteinsAreRefusedEvenBesideAFoldThatLooksLikeABase) {
  EXPECT_THAT(refused("A\tMKVLEEQPFLIR\t1\n"), HasSubstr("is this a protein file?"));
  EXPECT_THAT(refused("A\tMKVLE\t1\nA\tEQPFL\t0\n"), HasSubstr("data.sequence_column"));
  EXPECT_EQ(refused("seq\nACGT\nACLT\n"),
            "in:3: 'L' is not a base (position 3 of \"ACLT\"); is this a protein file?");
}

TEST_F(SequenceTable, ARowWithoutASequenceIsRefused) {
  EXPECT_THAT(refused("seq,y\nACGT,1\n,0\n"), StartsWith("in:3: column \"seq\" is empty"));
  EXPECT_THAT(refused("ACGTACGT,1\nNA,0\n"), HasSubstr("holds \"NA\""));
  EXPECT_THAT(refused("ACGTACGT,1\nSum,1\n"), HasSubstr("holds \"Sum\""));
  EXPECT_EQ(summary("ACG,1\nNA,0\n"), "ACG NA / 1 0 / ");
}

TEST_F(SequenceTable, ABadTargetIsNeverDroppedInSilence) {
  for (const std::string cell : {"", "NA", "nan", "inf", "1e39", "high", "#N/A", "1.2.3"}) {
    EXPECT_THAT(refused("1\tACGT\n0\tGG\n" + cell + "\tTT\n"),
                AllOf(StartsWith("in:3: the target in column 1"), HasSubstr(cell),
                      HasSubstr("data.target_column")));
  }
  EXPECT_THAT(refused("ACGT,NA\nGG,NA\n"), StartsWith("in:1: the target"));
  EXPECT_THAT(refused("seq,label\nACGT,\n"), StartsWith("in:2: the target"));
  EXPECT_THAT(refused(repeat("\tACGT\n", 1500) + "1\tGG\n"), StartsWith("in:1501: column 1"));
}

TEST_F(SequenceTable, CommonOppositesAreLabelsByThemselves) {
  for (const auto& [yes, no] :
       std::vector<std::pair<std::string, std::string>>{{"pos", "neg"},
                                                        {"Positive", "NEGATIVE"},
                                                        {"pos", "negative"},
                                                        {"bound", "unbound"},
                                                        {"bound", "not bound"},
                                                        {"binding", "non-binding"},
                                                        {"yes", "no"},
                                                        {"True", "FALSE"},
                                                        {"active", "inactive"},
                                                        {"high", "low"},
                                                        {"peak", "background"}}) {
    EXPECT_EQ(summary(fmt::format("ACGT,{}\nGG,{}\n", yes, no)), "ACGT GG / 1 0 / ") << yes;
    EXPECT_EQ(summary(fmt::format("label;seq\n{};ACGT\n{};GG\n", no, yes)), "ACGT GG / 0 1 / ");
  }
  EXPECT_EQ(summary("seq,bound\nACGT,Y\nGG,N\n"), "ACGT GG / 1 0 / ");
  EXPECT_EQ(summary("ACGT,neg\nGG,neg\n"), "ACGT GG / 0 0 / ");
  EXPECT_THAT(read("ACGT,yes\nGG,no\n").layout, HasSubstr(R"(with "yes" as 1 and "no" as 0)"));
}

TEST_F(SequenceTable, OtherWordsNeedThePositiveLabel) {
  const char* text = "ACGT,liver\nGG,brain\nTT,Liver\nCC,brain\nAA,heart\n";
  EXPECT_THAT(refused(text), AllOf(StartsWith("in:1: "), HasSubstr("data.positive_label")));
  EXPECT_THAT(read(text, {.positive_label = "liver"}).targets, ElementsAre(1, 0, 1, 0, 0));
  EXPECT_THAT(refused(text, {.positive_label = "livre"}), HasSubstr("did you mean \"liver\"?"));
  EXPECT_THAT(read("a,ACGT,x\nb,GG,y\n", {.positive_label = "y"}).targets, ElementsAre(0, 1));
  for (const char* odd : {"ACGT,high\nGG,low\nTT,negative\n", "ACGT,pos\nGG,neg\nTT,poss\n"})
    EXPECT_THAT(refused(odd), HasSubstr("data.positive_label")) << odd;
}

TEST_F(SequenceTable, ThePositiveLabelTurnsKnownWordsAndNumbersRound) {
  EXPECT_THAT(read("ACGT,high\nGG,low\n", {.positive_label = "low"}).targets, ElementsAre(0, 1));
  EXPECT_THAT(read("ACGT,high\nGG,high\n", {.positive_label = "low"}).targets, ElementsAre(0, 0));
  EXPECT_THAT(read("ACGT,1\nGG,2.0\nTT,1\n", {.positive_label = "2"}).targets,
              ElementsAre(0, 1, 0));
}

TEST_F(SequenceTable, ARememberedPositiveLabelServesLaterFiles) {
  const SequenceOptions options{.positive_label = "liver"};
  EXPECT_THAT(read("ACGT,0\nGG,1\n", options).targets, ElementsAre(0, 1));
  EXPECT_THAT(read("ACGT,no\nGG,yes\n", options).targets, ElementsAre(0, 1));
  EXPECT_THAT(read("seq,label\nACGT,brain\n", options).targets, ElementsAre(0));
}

TEST_F(SequenceTable, WhatMayBeLabelsIsNeverDroppedInSilence) {
  for (const char* text : {"seq,class\nACGT,x\n", "ACGT,12%\nGG,7%\n"})
    EXPECT_THAT(refused(text), HasSubstr("data.target_column")) << text;
  EXPECT_THAT(refused("ACGT\t1,234.5\n"), HasSubstr("data.decimal"));
  EXPECT_THAT(refused("ACGT,pos\nGG,neg\nTT,1\n"), StartsWith("in:3: the target"));
  const std::string sorted = repeat("ACGT,liver\n", 1200) + "GG,brain\n";
  EXPECT_THAT(refused(sorted), AllOf(StartsWith("in:1201: "), HasSubstr("data.target_column")));
  EXPECT_EQ(read(sorted, {.positive_label = "liver"}).targets.back(), 0);
}

TEST_F(SequenceTable, PredictionIsNotStoppedByTargets) {
  const SequenceOptions options{.target_column = "absent", .read_targets = false};
  EXPECT_EQ(summary("name,seq,label,x\na,ACGT,NA,1\nb,GG,,2\n", options), "ACGT GG /  / a b");
  EXPECT_EQ(summary("ACGT,pos\nGG,neg\n", options), "ACGT GG /  / ");
}

TEST_F(SequenceTable, ACommaIsADecimalMarkOnlyWhereTheColumnShowsIt) {
  EXPECT_EQ(summary("ACGT;1,250\nGG;0,125\n"), "ACGT GG / 1.25 0.125 / ");
  EXPECT_THAT(refused("ACGT;900\nGG;1,250\n"), StartsWith("in:2: the comma in \"1,250\""));
  EXPECT_THAT(refused("ACGT;1.250\nGG;1,5\n"), HasSubstr("data.decimal"));
  EXPECT_EQ(summary("ACGT;1.250\nGG;1,5\n", {.format = {.decimal = DecimalMark::comma}}),
            "ACGT GG / 1250 1.5 / ");
}

TEST_F(SequenceTable, ARowWithTheWrongNumberOfCellsIsRefused) {
  EXPECT_EQ(refused("seq,y\nACGT,1\nGG\n"), "in:3: the row has 1 cell, but the header has 2");
  EXPECT_EQ(refused("y,seq\n0,5,ACGT\n"), "in:2: the row has 3 cells, but the header has 2");
  EXPECT_EQ(refused(repeat("ACGT\n", 1200) + "GG\t1\n"),
            "in:1201: the row has 2 cells, but the others have 1");
}

}  // namespace
}  // namespace covey::io
