// The random draws of augmentation: where a window lies on its image, and the noise.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "kernels/image.h"
#include "runners.h"

namespace covey::kernels {
namespace {

constexpr int kPlacements = 4000;

/// How often each result of `describe` comes up, over many rows of many steps.
auto tally(const ImageWindow& window, const ImageRange& image, const auto& describe) {
  std::map<decltype(describe(Placement{})), int> counts;
  for (int draw = 0; draw < kPlacements; ++draw) {
    ++counts[describe(window.place({.step = draw / 50, .noise_key = 3}, draw % 50, image))];
  }
  return counts;
}

/// Within five standard deviations of an equal share.
void expect_equal_shares(const auto& counts, std::size_t outcomes) {
  ASSERT_EQ(counts.size(), outcomes);
  const double share = double{kPlacements} / static_cast<double>(outcomes);
  for (const auto& [outcome, count] : counts) EXPECT_NEAR(count, share, 5 * std::sqrt(share));
}

/// The image's pixels, numbered line by line, in the corners of a 3x3 window on a 3x3 image. They
/// go clockwise from the top left.
std::array<int, 4> corners_shown(const Placement& at) {
  const auto pixel = [&](int l, int p) {
    return 3 * (at.line + l * at.line_by_line + p * at.line_by_position) + at.position +
           l * at.position_by_line + p * at.position_by_position;
  };
  return {pixel(0, 0), pixel(0, 2), pixel(2, 2), pixel(2, 0)};
}

TEST(ImageWindow, TurnsAndFlipsGiveJustTheirSymmetriesEvenly) {
  for (const bool flip : {false, true}) {
    for (const bool turn : {false, true}) {
      const auto counts = tally({.lines = 3, .positions = 3, .flip = flip, .turn = turn},
                                {.lines = 3, .positions = 3}, corners_shown);
      expect_equal_shares(counts, (flip ? 2U : 1U) * (turn ? 4U : 1U));
      std::array turned{0, 2, 8, 6};
      for (int turns = 0; turns < (turn ? 4 : 1); ++turns) {
        EXPECT_TRUE(counts.contains(turned));
        EXPECT_EQ(counts.contains({turned[1], turned[0], turned[3], turned[2]}), flip);
        std::ranges::rotate(turned, turned.begin() + 1);
      }
    }
  }
}

std::pair<int, int> top_left(const Placement& at) { return {at.line, at.position}; }

TEST(ImageWindow, ACropTakesEveryPlaceWithinThePaddingEvenly) {
  const auto counts = tally({.lines = 5, .positions = 4, .crop = true, .padding = 2},
                            {.lines = 5, .positions = 7}, top_left);
  expect_equal_shares(counts, 5U * 8U);
  EXPECT_EQ(counts.begin()->first, std::pair(-2, -2));
  EXPECT_EQ(counts.rbegin()->first, std::pair(2, 5));
}

TEST(ImageWindow, LiesInTheMiddleWithoutACrop) {
  EXPECT_THAT(tally({.lines = 4, .positions = 9}, {.lines = 10, .positions = 5}, top_left),
              ::testing::ElementsAre(::testing::Key(std::pair(3, -2))));
}

constexpr Index kDraws = 1 << 15;

std::vector<float> noise_of(Cursor cursor, std::uint32_t stream) {
  std::vector<float> zeros(kDraws);
  std::vector<float> noise(kDraws);
  float deviation = 1;
  run_cpu(AddNoise{kDraws, stream, {zeros.data()}, {&cursor}, {&deviation}, {noise.data()}}, 1);
  return noise;
}

// By the Dvoretzky-Kiefer-Wolfowitz inequality, a true normal strays further once in 100,000 tries.
TEST(Noise, IsStandardNormal) {
  std::vector<float> noise = noise_of({.noise_key = 1}, 0);
  std::ranges::sort(noise);
  double furthest = 0;
  double squares = 0;
  for (Index i = 0; i < kDraws; ++i) {
    const double below = std::erfc(-noise[i] / std::sqrt(2.0)) / 2;
    furthest = std::max(furthest, std::abs(below - static_cast<double>(i) / kDraws));
    squares += noise[i] * noise[i];
  }
  EXPECT_LT(furthest, 2.5 / std::sqrt(kDraws));
  EXPECT_NEAR(squares / kDraws, 1, 5 * std::sqrt(2.0 / kDraws));
}

TEST(Noise, IsUncorrelatedAcrossElementsStepsMembersAndLayers) {
  const std::vector<float> noise = noise_of({.noise_key = 1}, 0);
  const auto correlation = [&](const std::vector<float>& other, Index lag) {
    double sum = 0;
    for (Index i = 0; i < kDraws; ++i) sum += noise[i] * other[(i + lag) % kDraws];
    return std::abs(sum) / kDraws;
  };
  const double bound = 5 / std::sqrt(kDraws);
  for (const Index lag : {1, 16, 32, 48, 64, 4096})
    EXPECT_LT(correlation(noise, lag), bound) << lag;
  EXPECT_LT(correlation(noise_of({.step = 1, .noise_key = 1}, 0), 0), bound);
  EXPECT_LT(correlation(noise_of({.noise_key = 2}, 0), 0), bound);
  EXPECT_LT(correlation(noise_of({.noise_key = 1}, 1), 0), bound);
}

}  // namespace
}  // namespace covey::kernels
