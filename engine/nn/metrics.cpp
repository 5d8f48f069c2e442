// Metrics, summed in float64 in the order of the rows.
#include "engine/nn/metrics.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

namespace covey::engine {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

template <class Term>
double mean_of(std::span<const float> a, std::span<const float> b, Term term) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += term(a[i], b[i]);
  return sum / static_cast<double>(a.size());
}

template <class Term>
double mean_of_rows(std::span<const float> logits, std::span<const float> labels, Term term) {
  const std::size_t classes = logits.size() / labels.size();
  double sum = 0;
  for (std::size_t row = 0; row < labels.size(); ++row)
    sum += term(logits.subspan(row * classes, classes), static_cast<std::size_t>(labels[row]));
  return sum / static_cast<double>(labels.size());
}

bool has_nan(std::span<const float> values) {
  return std::ranges::any_of(values, [](float value) { return std::isnan(value); });
}

/// From 1.
std::vector<double> ranks(std::span<const float> values) {
  struct Entry {
    float value;
    std::uint32_t row;
  };
  std::vector<Entry> sorted(values.size());
  for (std::uint32_t row = 0; row < values.size(); ++row) sorted[row] = {values[row], row};
  std::ranges::sort(sorted, {}, &Entry::value);

  std::vector<double> result(values.size());
  for (std::size_t begin = 0, end = 0; begin < sorted.size(); begin = end) {
    while (end < sorted.size() && sorted[end].value == sorted[begin].value) ++end;
    const double shared = static_cast<double>(begin + 1 + end) / 2;
    for (std::size_t i = begin; i < end; ++i) result[sorted[i].row] = shared;
  }
  return result;
}

template <class Values>
double correlation(const Values& a, const Values& b) {
  const auto count = static_cast<double>(a.size());
  const double mean_a = std::accumulate(a.begin(), a.end(), 0.0) / count;
  const double mean_b = std::accumulate(b.begin(), b.end(), 0.0) / count;
  double ab = 0;
  double aa = 0;
  double bb = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    ab += (a[i] - mean_a) * (b[i] - mean_b);
    aa += (a[i] - mean_a) * (a[i] - mean_a);
    bb += (b[i] - mean_b) * (b[i] - mean_b);
  }
  return aa > 0 && bb > 0 ? ab / std::sqrt(aa * bb) : kUndefined;
}

}  // namespace

double mean_logistic_loss(std::span<const float> logits, std::span<const float> labels) {
  return mean_of(logits, labels, [](double logit, double label) {
    return std::max(logit, 0.0) - label * logit + std::log1p(std::exp(-std::abs(logit)));
  });
}

double mean_squared_error(std::span<const float> outputs, std::span<const float> targets) {
  return mean_of(outputs, targets, [](double output, double target) {
    return (output - target) * (output - target);
  });
}

double accuracy(std::span<const float> logits, std::span<const float> labels) {
  if (has_nan(logits)) return kUndefined;
  return mean_of(logits, labels, [](double logit, double label) {
    return (logit > 0) == (label == 1) ? 1.0 : 0.0;
  });
}

double log_sum_exp(std::span<const float> logits) {
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  return largest + std::log(sum);
}

double mean_softmax_loss(std::span<const float> logits, std::span<const float> labels) {
  return mean_of_rows(logits, labels, [](std::span<const float> row, std::size_t label) {
    return log_sum_exp(row) - row[label];
  });
}

double top_accuracy(std::span<const float> logits, std::span<const float> labels) {
  if (has_nan(logits)) return kUndefined;
  return mean_of_rows(logits, labels, [](std::span<const float> row, std::size_t label) {
    return &*std::ranges::max_element(row) == &row[label] ? 1.0 : 0.0;
  });
}

double auc(std::span<const float> scores, std::span<const float> labels) {
  const auto positives = static_cast<double>(std::ranges::count(labels, 1.0F));
  const double negatives = static_cast<double>(labels.size()) - positives;
  if (positives == 0 || negatives == 0 || has_nan(scores)) return kUndefined;
  const std::vector<double> rank = ranks(scores);
  const double rank_sum = std::inner_product(rank.begin(), rank.end(), labels.begin(), 0.0);
  return (rank_sum - positives * (positives + 1) / 2) / (positives * negatives);
}

double pearson(std::span<const float> a, std::span<const float> b) { return correlation(a, b); }

double spearman(std::span<const float> a, std::span<const float> b) {
  return has_nan(a) || has_nan(b) ? kUndefined : correlation(ranks(a), ranks(b));
}

}  // namespace covey::engine
