// Cases for the motif scan and its gradient.
#include <fmt/core.h>

#include <array>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"
#include "kernels/reference/scan.h"

namespace covey::kernels::cases {
namespace {

constexpr std::size_t kScores = 4;  // The place of y among a MotifScan's operands.

Index weight_count(const ScanShape& shape) { return shape.kernel * kBases * shape.motifs; }

/// An N brings all four of a tap's weights into the sum. The bias is one more term.
Index score_terms(const ScanShape& shape) { return shape.kernel * kBases + 1; }

std::string words(const ScanShape& shape, Variant variant) {
  return fmt::format("rows={} positions={} motifs={} kernel={} padding={} fill={}{}{}", shape.rows,
                     shape.positions, shape.motifs, shape.kernel, shape.padding, shape.fill,
                     shape.reverse ? " reverse" : "", variant.words());
}

/// Bases go on past each row's length, where they must count as the fill.
OperandCase bases(const ScanShape& shape, Variant variant) {
  return variant.data(input("bases", shape.rows * shape.positions, random_bases()));
}

std::string accept_anything(const Evidence& /*evidence*/, std::size_t /*operand*/,
                            std::span<const double> /*result*/) {
  return "";
}

std::string names_a_window(const Evidence& evidence, std::size_t /*operand*/,
                           std::span<const double> where) {
  const auto& args = std::get<MotifScan>(evidence.given());
  for (Index i = 0; i < std::ssize(where); ++i) {
    const Index windows = args.shape.windows(args.lengths.data()[i / args.shape.motifs]);
    const auto window = static_cast<Index>(where[i]);
    if (windows > 0 ? window >= 0 && window < windows : window == -1) continue;
    return fmt::format("element {} is {}, in a row of {} windows", i, window,
                       std::max<Index>(windows, 0));
  }
  return "";
}

/// Two scores that are each within the tolerance can swap places if they are within twice that.
std::string names_a_best_window(const Evidence& evidence, std::size_t operand,
                                std::span<const double> where) {
  if (std::string fault = names_a_window(evidence, operand, where); !fault.empty()) return fault;
  const auto& args = std::get<MotifScan>(evidence.given());
  const std::vector<double> best = evidence.expected(operand);
  const std::vector<double> magnitudes = evidence.magnitudes(kScores);
  for (Index i = 0; i < std::ssize(where); ++i) {
    if (where[i] == best[i]) continue;
    const auto score = [&](double window) {
      const Index motifs = args.shape.motifs;
      return reference::window_scores<double>(args, i / motifs,
                                              static_cast<Index>(window))[i % motifs];
    };
    const double gap = score(best[i]) - score(where[i]);
    if (gap <= 2 * error_of(score_terms(args.shape)) * magnitudes[i]) continue;
    return fmt::format("element {} is {}, which scores {:.3g} less than window {}", i, where[i],
                       gap, best[i]);
  }
  return "";
}

void add_scans(std::vector<Case>& list, const ScanShape& shape, Variant variant) {
  list.push_back(make_case(MotifScan{shape}, variant));
  list.push_back(make_case(MotifScanGradient{shape}, variant));
}

/// Every kernel from 1 to 50, since a back end may group taps in any way and unroll to any depth.
void add_every_kernel(std::vector<Case>& list) {
  RandomStream random(subkey(0, "scan"));
  for (Index kernel = 1; kernel <= 50; ++kernel) {
    for (const bool reverse : {false, true}) {
      const std::array<Index, 3> paddings{0, random.below(kernel), kernel - 1};
      const Index padding = paddings[random.below(3)];
      const Index shortest = std::max<Index>(kernel - 2 * padding, 1);
      add_scans(list,
                {.rows = 3,
                 .positions = shortest + random.below(40),
                 .motifs = std::array{1, 10, 16, 50, 3, 17}[random.below(6)],
                 .kernel = kernel,
                 .padding = padding,
                 .fill = random.below(2) == 0 ? 0 : 0.25F,
                 .reverse = reverse},
                {.ragged = true, .bias = random.below(4) != 0});
    }
  }
}

}  // namespace

// A maximum is no further off than the worst of its scores, and the scan of the magnitudes gives
// the largest sum of magnitudes that any window has.
Case make_case(const MotifScan& args, Variant variant) {
  const ScanShape& shape = args.shape;
  const Index results = shape.rows * shape.motifs;
  const Judge judge = variant.whole ? exactly() : sum_of(score_terms(shape));
  return {words(shape, variant),
          args,
          {bases(shape, variant),
           variant.data(Lengths{shape.positions, variant.ragged}.operand(shape.rows)),
           input("weight", weight_count(shape), variant.numbers()),
           only_if(variant.bias, input("bias", shape.motifs, variant.numbers())),
           output<float>("y", results, variant.special ? accept_anything : judge),
           output<std::int32_t>("where", results,
                                variant.special ? names_a_window : names_a_best_window)}};
}

Case make_case(const MotifScanGradient& args, Variant variant) {
  const ScanShape& shape = args.shape;
  const Lengths lengths{shape.positions, variant.ragged};
  const auto window = [=](const Place& place) {
    const Index member = variant.shared_input ? 0 : place.member;
    const Index windows = shape.windows(lengths.of(member, place.index / shape.motifs));
    return windows > 0 ? static_cast<std::int32_t>(place.random->below(windows)) : -1;
  };
  const Index results = shape.rows * shape.motifs;
  // One more term than the rows, for a back end that sums the N apart and adds them at the end.
  const Judge judge = variant.whole ? exactly() : sum_of(shape.rows + 1);
  return {words(shape, variant),
          args,
          {bases(shape, variant), variant.data(lengths.operand(shape.rows)),
           input<std::int32_t>("where", results, window), input("dy", results, variant.numbers()),
           output<float>("dweight", weight_count(shape), judge),
           only_if(variant.bias, output<float>("dbias", shape.motifs, judge))}};
}

void add_scan_cases(std::vector<Case>& list) {
  for (const bool reverse : {false, true}) {
    add_scans(list, {1, 1, 1, 1, 0, 0, reverse}, {});
    add_scans(list, {3, 1, 16, 24, 23, 0.25, reverse}, {});
    add_scans(list, {9, 101, 16, 24, 23, 0.25, reverse}, {.shared_input = true});
    add_scans(list, {131, 19, 17, 7, 2, 0, reverse}, {.ragged = true, .whole = true});
    add_scans(list, {67, 13, 33, 5, 4, 0.25, reverse}, {.ragged = true, .shared_input = true});
    add_scans(list, {3, 1031, 10, 8, 7, 0.25, reverse}, {.ragged = true, .bias = false});
    list.push_back(
        make_case(MotifScan{{7, 33, 17, 6, 1, 0.25, reverse}}, {.ragged = true, .special = true}));
    list.push_back(make_case(MotifScan{{3, 9, 16, 40, 39, 0, reverse}}, {.special = true}));
  }
  add_every_kernel(list);
}

}  // namespace covey::kernels::cases
