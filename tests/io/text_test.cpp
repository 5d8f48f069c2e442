// Text helpers, suggestions, checksums, CSV and JSON.
#include "io/text.h"

#include <cmath>

#include "fixture.h"
#include "io/checksum.h"
#include "io/csv.h"
#include "io/json.h"
#include "io/suggest.h"

namespace covey::io {
namespace {

std::string suggest(std::string_view word) {
  const std::vector<std::string> keys{"seed",        "optimizer.lr", "optimizer.momentum",
                                      "train.batch", "train.steps",  "sweep.seeds"};
  return did_you_mean(word, keys);
}

std::string csv_row(const std::vector<Value>& cells) {
  std::string csv;
  append_csv_row(csv, cells);
  return csv;
}

TEST(Text, EveryCharacterEncodesToValidUtf8) {
  for (const char32_t code : {0x7FU, 0x80U, 0x7FFU, 0x800U, 0xFFFFU, 0x10000U, 0x10FFFFU}) {
    std::string text;
    append_utf8(text, code);
    EXPECT_EQ(character_size(text), text.size());
  }
}

TEST(Text, OverlongCutAndSurrogateFormsAreNotUtf8) {
  for (const char* text :
       {"\xC0\x80", "\xE0\x80\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "a\xC3"}) {
    EXPECT_FALSE(is_utf8(text)) << printable(text);
  }
}

TEST(Text, AnExcerptIsShortAndSafeForATerminal) {
  EXPECT_EQ(excerpt("é\x1B[0m\xFF"), "\"é\\x1B[0m\\xFF\"");
  EXPECT_EQ(excerpt(repeat("é", 100)), '"' + repeat("é", 30) + "...\"");
}

TEST(Suggest, FindsTheKeyBehindASlip) {
  EXPECT_EQ(suggest("optimiser.lr"), "; did you mean \"optimizer.lr\"?");
  EXPECT_THAT(suggest("optimizer.momentun"), HasSubstr("optimizer.momentum"));
  EXPECT_THAT(suggest("train.setps"), HasSubstr("train.steps"));
  EXPECT_THAT(suggest("Train.Batch"), HasSubstr("train.batch"));
  EXPECT_THAT(suggest("sweep.seed"), HasSubstr("sweep.seeds"));
}

TEST(Suggest, FindsAKeyInAnotherSection) {
  EXPECT_THAT(suggest("lr"), HasSubstr("optimizer.lr"));
  EXPECT_THAT(suggest("optimizer.batch"), HasSubstr("train.batch"));
}

TEST(Suggest, FindsAKeyThatWasWrittenOut) {
  EXPECT_THAT(suggest("optimizer.learning_rate"), HasSubstr("optimizer.lr"));
  EXPECT_THAT(suggest("train.batch_size"), HasSubstr("train.batch"));
}

TEST(Suggest, OffersNothingThatIsFarOff) {
  EXPECT_EQ(suggest("optimizer.xy"), "");
  EXPECT_EQ(suggest("colour"), "");
  EXPECT_EQ(suggest(""), "");
}

TEST(Checksum, IsXxh3AndDependsOnTheSeed) {
  EXPECT_EQ(to_hex(checksum({})), "2d06800538d394c2");
  EXPECT_NE(checksum({}, 1), checksum({}));
  EXPECT_EQ(to_hex(0xAB), "00000000000000ab");
}

TEST(Csv, NumbersTakeTheirShortestExactForm) {
  EXPECT_EQ(csv_row({3, 0.1, 1e-7, 1.0 / 3, true}), "3,0.1,1e-07,0.3333333333333333,true\n");
}

TEST(Csv, NothingAndNanAreEmptyCells) { EXPECT_EQ(csv_row({Value(), NAN, 1}), ",,1\n"); }

TEST(Csv, TextIsQuotedOnlyWhereItMustBe) {
  EXPECT_EQ(csv_row({"a b", "a,b", "say \"x\"", "a\nb", Value::List{1, 2}}),
            "a b,\"a,b\",\"say \"\"x\"\"\",\"a\nb\",\"[1, 2]\"\n");
}

TEST(Csv, TextIsNoFormulaAndNumbersStayNumbers) {
  EXPECT_EQ(csv_row({"=1+1", " @a", "+a", "-2+3", "\tx", "a;=1", "-2.5", -3}),
            "'=1+1,' @a,'+a,'-2+3,\"'\tx\",\"a;=1\",-2.5,-3\n");
}

TEST(Json, NestsByDotsAndWritesNanAsNull) {
  EXPECT_EQ(
      format_json({{"test.best.auc", NAN}, {"test.rows", 2}}),
      "{\n  \"test\": {\n    \"best\": {\n      \"auc\": null\n    },\n    \"rows\": 2\n  }\n}\n");
}

TEST(Json, AKeyThatExtendsAnotherKeepsItsDots) {
  EXPECT_EQ(format_json({{"a", 1}, {"a.b", 2}}), "{\n  \"a\": 1,\n  \"a.b\": 2\n}\n");
}

TEST(Json, ReplacesBytesThatAreNotUtf8) {
  EXPECT_THAT(format_json({{"path\xE9", "caf\xE9.fa"}}), HasSubstr("caf\uFFFD.fa"));
}

}  // namespace
}  // namespace covey::io
