// Sums down the columns of a tall matrix, which many blocks share: what each block leaves in the
// workspace, and the launch that adds those parts up.
#pragma once

#include "kernels/cuda/cuda.h"

namespace covey::kernels::cuda {

/// Two sums over some rows of one column. Threads add in floats, and only their results meet in
/// doubles, so that even a card that is slow at those does not notice.
struct alignas(16) SumPair {
  double first;
  double second;

  constexpr SumPair& operator+=(const SumPair& other) {
    first += other.first;
    second += other.second;
    return *this;
  }
};

/// The sum of `count` numbers and that of their squares, from the same two of their deviations from
/// `centre`. In doubles, these keep a variance of which floats would leave nothing.
constexpr SumPair sums_about_zero(double count, double centre, double deviations, double squares) {
  const double sum = count * centre + deviations;
  return {sum, squares + centre * (sum + deviations)};
}

/// What becomes of each column's pair of sums.
struct Totals {
  double divisor = 1;
  bool moments = false;  ///< The second is a sum of squares, and gives the variance.
  Out<float> first{};
  Out<float> second{};  ///< Optional.

  COVEY_HOST_DEVICE void store(Index member, Index column, const SumPair& sums) const {
    const double share = 1 / divisor;
    const double mean = sums.first * share;
    first.of(member)[column] = static_cast<float>(mean);
    if (!second) return;
    const double other = sums.second * share - (moments ? mean * mean : 0);
    second.of(member)[column] = moments && other < 0 ? 0 : static_cast<float>(other);
  }
};

inline Totals moments_of(Index rows, Out<float> mean, Out<float> variance) {
  return {static_cast<double>(rows), true, mean, variance};
}

/// Where the blocks of a launch leave their sums. A single part needs no second launch.
struct Parts {
  int count = 0;
  int columns = 0;
  Totals totals{};
  View<SumPair> sums{};  ///< [count, columns]

  Index workspace_bytes() const {
    return count <= 1 ? 0 : round_up(Index{count} * columns * Index{sizeof(SumPair)}, 256);
  }

  Parts bound(const Totals& to, const Pack& pack) const {
    return {count, columns, to, {count <= 1 ? nullptr : pack.workspace, workspace_bytes()}};
  }

  COVEY_HOST_DEVICE void store(Index member, Index part, Index column, const SumPair& pair) const {
    if (count == 1) {
      totals.store(member, column, pair);
    } else {
      sums.of(member)[part * columns + column] = pair;
    }
  }
};

/// Comes after the launch that stored the parts.
void enqueue_totals(const Parts& parts, const Pack& pack);

/// For SumRows, where one block to a strip of columns would leave most of the card idle.
Kernel tall_sum_rows(const SumRows& args);

/// A Conv's kernel that does not find the moments, followed by one that does if the call has them.
Kernel followed_by_moments(Kernel conv, const ConvShape& shape);

}  // namespace covey::kernels::cuda
