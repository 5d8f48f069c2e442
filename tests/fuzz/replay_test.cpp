// Runs the fuzz targets without libFuzzer: on their seeds, seeded mutations, and past findings.
#include <random>

#include "io/text.h"
#include "targets/target.h"
#include "tests/support/support.h"

namespace covey::fuzz {
namespace {

std::string mutated(std::string input, const std::vector<std::string>& words,
                    std::mt19937& random) {
  input[1] = static_cast<char>(random());
  const std::size_t at = 2 + random() % (input.size() - 1);
  const std::string& word = words[random() % words.size()];
  switch (random() % 5) {
    case 0:
      return input.substr(0, at);
    case 1:
      return input.erase(at, 1 + random() % 8);
    case 2:
      return input.insert(at, word);
    case 3:
      return input.replace(at, word.size(), word);
    default:
      return input.replace(at, 1, 1, static_cast<char>(random()));
  }
}

class Replay : public ::testing::TestWithParam<std::string> {};

TEST_P(Replay, SeedsAreAcceptedAndOtherInputsBreakNoPromise) {
  constexpr int kMutations = 200;
  const Target target = target_named(GetParam());
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) EXPECT_TRUE(target.run(seed)) << io::printable(seed);

  const std::vector<std::string> words = target.dictionary();
  std::mt19937 random(1);
  for (int i = 0; i < kMutations; ++i) {
    const std::string input = mutated(seeds[i % seeds.size()], words, random);
    EXPECT_NO_THROW(target.run(input)) << io::printable(input);
  }

  for (const auto& file :
       std::filesystem::directory_iterator(testing::source_path("tests/fuzz/findings"))) {
    if (!file.path().filename().native().starts_with(target.name + '-')) continue;
    EXPECT_NO_THROW(target.run(testing::read_file(file))) << file;
  }
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Replay, ::testing::ValuesIn(split_at(kTargetNames, ' ')),
                         [](const auto& each) { return each.param; });

TEST(FuzzedText, CannotNameAFileOutsideTheScratchFolder) {
  EXPECT_NO_THROW(keep_within_scratch("<name>images/a.png</name>"));
  for (const char* text : {"/x", "a.png,/x", "a/../x", R"("\u002fx")", "&#47;x", R"(a: "\/x")"}) {
    EXPECT_THROW(keep_within_scratch(text), InputError) << text;
  }
}

}  // namespace
}  // namespace covey::fuzz
