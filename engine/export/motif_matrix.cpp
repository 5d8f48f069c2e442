// Trimming, comparing and spelling motifs.
#include "engine/export/motif_matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/sequence.h"

namespace covey::engine {
namespace {

using kernels::Index;
using kernels::kBases;

/// In bits. A flank of 70% G and C, as promoters have, holds 0.12.
constexpr double kLeastInformation = 0.25;

/// Less what so few bases would show by chance (Schneider et al. 1986).
double information_of(std::span<const float> counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  if (total == 0) return 0;
  double bits = 2 - (kBases - 1) / (2 * std::numbers::ln2 * total);
  for (const float count : counts) {
    if (count > 0) bits += count / total * std::log2(count / total);
  }
  return bits;
}

std::vector<double> unit_deviations(const Array& probabilities) {
  std::vector<double> values(probabilities.values.begin(), probabilities.values.end());
  for (double& value : values) value -= 1.0 / kBases;
  const double norm =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& value : values) value /= norm;
  return values;
}

double best_product(const std::vector<double>& a, const std::vector<double>& b) {
  double best = -1;
  for (Index shift = kBases - std::ssize(b); shift < std::ssize(a); shift += kBases) {
    const Index begin = std::max<Index>(shift, 0);
    const Index end = std::min(std::ssize(a), shift + std::ssize(b));
    best = std::max(best, std::inner_product(a.data() + begin, a.data() + end,
                                             b.data() + (begin - shift), 0.0));
  }
  return best;
}

}  // namespace

Array trimmed_probabilities(const Array& counts) {
  const auto at = [&](Index position) {
    return std::span(counts.values).subspan(position * kBases, kBases);
  };
  Index begin = 0;
  Index end = 0;
  // The stretch with the most information above the least, so that a stray position far out is cut.
  double most = 0;
  double surplus = 0;
  for (Index start = 0, position = 0; position < counts.shape.front(); ++position) {
    if (surplus <= 0) start = position;
    surplus = std::max(surplus, 0.0) + information_of(at(position)) - kLeastInformation;
    if (surplus <= most) continue;
    most = surplus;
    begin = start;
    end = position + 1;
  }

  Array result{{end - begin, kBases}};
  for (Index position = begin; position < end; ++position) {
    // One more base, of unknown kind, keeps any probability from being 0.
    const auto own = at(position);
    const float total = std::accumulate(own.begin(), own.end(), 1.0F);
    for (const float count : own) result.values.push_back((count + 0.25F) / total);
  }
  return result;
}

double motif_similarity(const Array& a, const Array& b, bool either_strand) {
  const std::vector<double> first = unit_deviations(a);
  std::vector<double> second = unit_deviations(b);
  const double as_given = best_product(first, second);
  if (!either_strand) return as_given;
  std::ranges::reverse(second);
  return std::max(as_given, best_product(first, second));
}

/// Cavener's rule (1987): one base if it has half and twice the next, or else two that have 3/4.
std::string consensus_of(const Array& probabilities, std::string_view alphabet) {
  constexpr std::string_view kPairs = "-MRWM-SYRS-KWYK-";
  std::string letters;
  for (std::size_t at = 0; at < probabilities.values.size(); at += kBases) {
    const float* own = &probabilities.values[at];
    std::array<int, kBases> order{0, 1, 2, 3};
    std::ranges::sort(order, [&](int a, int b) { return own[a] > own[b]; });
    const float first = own[order[0]];
    const float second = own[order[1]];
    if (first > 0.5F && first > 2 * second) {
      letters += alphabet[order[0]];
    } else {
      letters += first + second > 0.75F ? kPairs[order[0] * kBases + order[1]] : 'N';
    }
  }
  return letters;
}

}  // namespace covey::engine
