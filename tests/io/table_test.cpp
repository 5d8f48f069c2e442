// Delimiters, quotes and numbers.
#include "io/table.h"

#include "fixture.h"
#include "io/numbers.h"

namespace covey::io {
namespace {

class Table : public FileTest {
 protected:
  /// Each row as "LINE:CELL|CELL".
  std::vector<std::string> read(std::string_view content) const {
    LineReader lines(folder.write("in", content));
    TableReader table(lines);
    std::vector<std::string> rows;
    while (table.next()) {
      std::string row = std::to_string(table.line_number()) + ":";
      for (const std::string_view cell : table.cells()) row.append(cell) += '|';
      row.pop_back();
      rows.push_back(row);
    }
    return rows;
  }
};

TEST_F(Table, FindsEachDelimiter) {
  for (const char* text : {"a\tb\nc\td", "a,b\nc, d", "a;b\nc ;d", "  a   b\nc d  "}) {
    EXPECT_THAT(read(text), ElementsAre("1:a|b", "2:c|d")) << text;
  }
}

TEST_F(Table, CellsMayHoldTheOtherDelimiters) {
  EXPECT_THAT(read("a b\t1,5\nc; d\t2,5"), ElementsAre("1:a b|1,5", "2:c; d|2,5"));
  EXPECT_THAT(read("a;1,5\nc;2,5"), ElementsAre("1:a|1,5", "2:c|2,5"));
  EXPECT_THAT(read("a,b\nc;d,e\nf;g,h"), ElementsAre("1:a|b", "2:c;d|e", "3:f;g|h"));
}

TEST_F(Table, AnEmptyCellKeepsItsPlace) {
  EXPECT_THAT(read("\ta\tb\nc\t\td\n"), ElementsAre("1:|a|b", "2:c||d"));
}

TEST_F(Table, QuotesProtectDelimitersAndDoubledQuotes) {
  EXPECT_THAT(read("\"a,b\", \"say \"\"x\"\"\",\"\",5\" disk"),
              ElementsAre("1:a,b|say \"x\"||5\" disk"));
  EXPECT_THAT(read("\"a b\" c"), ElementsAre("1:a b|c"));
}

TEST_F(Table, AnOpenQuoteIsRefusedAndSwallowsNoRow) {
  EXPECT_THAT(short_refusal([&] { read("a,1\n\"b,2\nc\",3\n"); }),
              StartsWith("in:2: a double quote"));
}

TEST_F(Table, PassesOverCommentsAndEmptyRowsButCountsTheirLines) {
  EXPECT_THAT(read("sep=,\n# a\tb\n\na,b\n,\n  \n# c\nd,e\n"), ElementsAre("4:a|b", "8:d|e"));
}

TEST_F(Table, AFailedFormulaIsNoComment) {
  EXPECT_THAT(read("1,a\n#DIV/0!,b\n"), ElementsAre("1:1|a", "2:#DIV/0!|b"));
}

TEST_F(Table, TextThatWasKeptFromBeingAFormulaReadsBack) {
  EXPECT_THAT(read("'=a,'b,'-c"), ElementsAre("1:=a|'b|-c"));
}

TEST_F(Table, RowsGoOnPastTheSample) {
  const std::vector<std::string> rows = read(repeat("a,b\n", 2500) + "\"c\",d\n");
  ASSERT_EQ(rows.size(), 2501);
  EXPECT_EQ(rows.back(), "2501:c|d");
}

TEST(Numbers, TakeTheUsualSpellings) {
  EXPECT_EQ(parse_number("+1.5E2"), 150);
  EXPECT_EQ(parse_number("-.5"), -0.5);
  EXPECT_EQ(parse_number("\u22120,25"), -0.25);
  EXPECT_EQ(parse_number("TRUE"), 1);
  EXPECT_EQ(parse_number("False"), 0);
}

TEST(Numbers, AreWholeCellsAndFinite) {
  for (const char* cell :
       {"", "1x", "1 2", "1.234,5", "0x10", "+-1", "nan", "inf", "1e999", "5%"}) {
    EXPECT_EQ(parse_number(cell), std::nullopt) << cell;
  }
}

}  // namespace
}  // namespace covey::io
