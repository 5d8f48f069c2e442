// The reference against worked examples and against itself, since all else is judged by it.
#include "kernels/reference/reference.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <vector>

namespace covey::kernels {
namespace {

using ::testing::ElementsAre;
using Reals = std::vector<double>;
using Integers = std::vector<std::int32_t>;

/// Runs a kernel in float64 on operands in the order of its operands(). An empty one is absent.
void run(Call call, auto&&... operands) {
  const std::vector<Operand> places{{.address = operands.empty() ? nullptr : operands.data()}...};
  kernels::bind(call, places);
  reference::run<double>(call);
}

/// A convolution with nothing after its bias.
void convolve(const ConvShape& shape, Reals x, Integers lengths, Reals weight, Reals bias,
              Reals& y) {
  run(Conv{shape}, x, lengths, weight, bias, Reals{}, Reals{}, y, Reals{}, Reals{});
}

/// Whole numbers, so that sums in any order are equal.
Reals whole_numbers(std::uint64_t key, Index count) {
  RandomStream random(key);
  Reals values(count);
  for (double& value : values) value = random.below(2001) - 1000.0;
  return values;
}

double dot(const Reals& a, const Reals& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

TEST(Reference, AConvolutionStridesDilatesAndFills) {
  const ConvShape shape{.rows = 1,
                        .positions = 5,
                        .inputs = 1,
                        .outputs = 1,
                        .kernel = 2,
                        .stride = 2,
                        .dilation = 2,
                        .padding = 1,
                        .fill = 0.25};
  Reals y(3);
  convolve(shape, Reals{1, 2, 3, 4, 5}, Integers{3}, Reals{100, 4}, Reals{1000}, y);
  EXPECT_THAT(y, ElementsAre(1000 + 25 + 8, 1000 + 200 + 1, 1000 + 25 + 1));
}

TEST(Reference, AConvolutionStridesDilatesAndFillsFromLineToLineToo) {
  const ConvShape shape{.rows = 1,
                        .positions = 2,
                        .inputs = 1,
                        .outputs = 1,
                        .kernel = 2,
                        .fill = 9,
                        .lines = 4,
                        .kernel_lines = 2,
                        .line_stride = 2,
                        .line_dilation = 2,
                        .line_padding = 1};
  Reals y(2);
  convolve(shape, Reals{1, 2, 3, 4, 5, 6, 7, 8}, Integers{}, Reals{1000, 100, 10, 1}, Reals{}, y);
  EXPECT_THAT(y, ElementsAre(9934, 3478));
}

TEST(Reference, AConvolutionAddsItsResidualThenLeaksThenTakesTheMoments) {
  const ConvShape shape{.rows = 1, .positions = 2, .inputs = 1, .outputs = 1};
  Reals y(2);
  Reals mean(1);
  Reals variance(1);
  run(Conv{.shape = shape, .relu = true, .moments = true}, Reals{1, 2}, Integers{}, Reals{3},
      Reals{1}, Reals{-12, 1}, Reals{0.25}, y, mean, variance);
  EXPECT_THAT(y, ElementsAre(-2, 8));
  EXPECT_THAT(mean, ElementsAre(3));
  EXPECT_THAT(variance, ElementsAre(25));
}

TEST(Reference, EachGroupOfADenseLayerReadsItsOwnInputs) {
  Reals y(2);
  run(Dense{{1, 4, 2, 2}}, Reals{1, 2, 3, 4}, Reals{1, 10, 100, 1000}, Reals{}, y);
  EXPECT_THAT(y, ElementsAre(201, 4030));
}

// For a function that is linear in x, <f(x), dy> = <x, dx>.
TEST(Reference, TheGradientsOfAConvolutionAreItsAdjoints) {
  const ConvShape shape{.rows = 2,
                        .positions = 9,
                        .inputs = 4,
                        .outputs = 6,
                        .groups = 2,
                        .kernel = 3,
                        .stride = 2,
                        .dilation = 2,
                        .padding = 3};
  Integers lengths{9, 4};
  Reals x = whole_numbers(1, 2 * 9 * 4);
  Reals weight = whole_numbers(2, 3 * 2 * 6);
  Reals dy = whole_numbers(3, 2 * shape.out_positions() * 6);
  Reals y(dy.size());
  Reals dx(x.size());
  Reals dweight(weight.size());
  convolve(shape, x, lengths, weight, Reals{}, y);
  run(ConvDataGradient{shape}, dy, lengths, weight, dx);
  run(ConvWeightGradient{shape}, x, lengths, dy, dweight);
  EXPECT_EQ(dot(x, dx), dot(y, dy));
  EXPECT_EQ(dot(weight, dweight), dot(y, dy));
}

TEST(Reference, AScanIsTheMaximumOfAConvolutionOfEitherStrand) {
  std::vector<std::uint8_t> bases{0, 2, 4, 3, 3, 1, 0, /**/ 1, 3, 2, 0, 0, 0, 0};
  Integers lengths{7, 3};
  Reals weight = whole_numbers(4, 4 * kBases * 5);
  Reals bias = whole_numbers(5, 5);
  const ConvShape conv{.rows = 2,
                       .positions = 7,
                       .inputs = 4,
                       .outputs = 5,
                       .kernel = 4,
                       .padding = 2,
                       .fill = 0.25};
  for (const bool reverse : {false, true}) {
    Reals strand(bases.size() * kBases);
    run(OneHot{14}, bases, strand);
    if (reverse) run(ReverseComplement{2, 7}, Reals(strand), lengths, strand);
    Reals scores(2 * conv.out_positions() * 5);
    Reals unfused(10);
    Reals fused(10);
    convolve(conv, strand, lengths, weight, bias, scores);
    run(MaxPositions{{2, conv.out_positions(), 5, conv.out_extent()}}, scores, lengths, unfused,
        Integers(10));
    run(MotifScan{{2, 7, 5, 4, 2, 0.25, reverse}}, bases, lengths, weight, bias, fused,
        Integers(10));
    EXPECT_EQ(fused, unfused);
  }
}

TEST(Reference, ABatchRunsOnIntoTheNextEpochAndItsNextPartners) {
  const BatchOrder order{.batch = 5, .partners = 2, .partner_stride = 100};
  Integers stream;
  for (Index step = 0; step < 2; ++step) {
    Integers rows(5);
    run(BatchRows{order}, std::vector{Cursor{.step = step, .list_begin = 1, .list_count = 2}},
        Integers{0, 7, 8}, rows);
    stream.insert(stream.end(), rows.begin(), rows.end());
  }
  EXPECT_THAT(stream, ElementsAre(7, 107, 8, 108, 7, 207, 8, 208, 7, 107));
}

TEST(Reference, OnlyTheEpochShuffleChangesTheOrderBetweenEpochs) {
  Integers list(50);
  std::iota(list.begin(), list.end(), 0);
  const auto epoch = [&](Shuffle shuffle, Index step) {
    Integers rows(50);
    run(BatchRows{{50, shuffle}}, std::vector{Cursor{.step = step, .list_count = 50}}, list, rows);
    EXPECT_TRUE(std::ranges::is_permutation(rows, list));
    return rows;
  };
  EXPECT_EQ(epoch(Shuffle::never, 1), list);
  EXPECT_NE(epoch(Shuffle::once, 0), list);
  EXPECT_EQ(epoch(Shuffle::once, 0), epoch(Shuffle::once, 1));
  EXPECT_NE(epoch(Shuffle::epoch, 0), epoch(Shuffle::epoch, 1));
}

Reals dropout_mask(const Cursor& cursor, std::uint32_t stream, double rate) {
  Reals mask(40000);
  run(DropoutMask{std::ssize(mask), stream}, std::vector{cursor}, Reals{rate}, mask);
  return mask;
}

TEST(Reference, DropoutKeepsTheRightShareAndScalesItUp) {
  for (const double rate : {0.0, 0.25, 0.5, 0.9}) {
    const Reals mask = dropout_mask({}, 0, rate);
    const auto count = static_cast<double>(mask.size());
    const auto kept = static_cast<double>(std::ranges::count(mask, 1 / (1 - rate)));
    EXPECT_NEAR(kept, count * (1 - rate), 5 * std::sqrt(count * rate * (1 - rate)));
  }
}

// Independent masks have a mean product of 1, with a deviation below 0.01 here. Equal ones have 2.
TEST(Reference, DropoutMasksAreIndependentAcrossStepsMembersAndLayers) {
  const Reals mask = dropout_mask({}, 0, 0.5);
  for (const Reals& other :
       {dropout_mask({.step = 1}, 0, 0.5), dropout_mask({.step = Index{1} << 32}, 0, 0.5),
        dropout_mask({.noise_key = 1}, 0, 0.5), dropout_mask({}, 1, 0.5)}) {
    EXPECT_NEAR(dot(mask, other) / static_cast<double>(mask.size()), 1, 0.05);
  }
}

}  // namespace
}  // namespace covey::kernels
