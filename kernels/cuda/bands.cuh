// The tiling of the kernels that go down a tall matrix with something of their own for each column.
//
// A block takes a band of rows in a strip of up to 8 quads, which is a cache line. A thread keeps
// to one quad of columns, so that its constants and sums stay in registers. The bands are as many
// as give each multiprocessor of a large card four blocks, and depend on the matrix alone.
#pragma once

#include "kernels/cuda/quads.cuh"
#include "kernels/cuda/sums.cuh"

namespace covey::kernels::cuda {

inline constexpr int kBandThreads = 256;
inline constexpr int kBandBlocks = 4;  ///< On a multiprocessor, which allows a thread 64 registers.

class Bands {
 public:
  /// What a thread works on.
  struct Place {
    int member;
    int band;
    int column;  ///< The first of its quad.
    int left;    ///< The columns from there on; 0 or less past the matrix.
    int row;     ///< Its first.
    int end;     ///< Of the band; 0 past the matrix's columns.
  };

  Bands(Index rows, Index columns)
      : rows_(narrow_count(rows)),
        columns_(narrow_count(columns)),
        across_(std::min<int>(std::bit_ceil(static_cast<unsigned>(ceil_div(columns, 4))), 8)),
        across_bits_(std::countr_zero(static_cast<unsigned>(across_))),
        down_(whole_warps(ceil_div(rows, kLeastTurns) * across_, kBandThreads) / across_),
        strips_(ceil_div(columns, 4 * across_)) {
    const Index wanted = std::min(rows / (kLeastTurns * down_), kBlocksWanted / strips_);
    band_rows_ = static_cast<int>(round_up(ceil_div(rows, std::max<Index>(wanted, 1)), down_));
    bands_ = static_cast<int>(ceil_div(rows, band_rows_));
    by_strips_ = Radix(strips_);
    by_bands_ = Radix(bands_);
  }

  Parts parts() const { return {bands_, columns_}; }

  Grid grid(Index members) const { return {members * bands_ * strips_, across_ * down_}; }

  /// For a kernel that calls add_up().
  Grid summing_grid(Index members) const {
    Grid result = grid(members);
    result.shared_bytes = 4 * Index{sizeof(SumPair)} * result.threads;
    return result;
  }

  __device__ __forceinline__ Place place() const {
    const auto [rest, strip] = by_strips_.split(blockIdx.x);
    const auto [member, band] = by_bands_.split(rest);
    const auto thread = static_cast<int>(threadIdx.x);
    const int column = 4 * (strip * across_ + (thread & (across_ - 1)));
    const int top = band * band_rows_;
    return {.member = member,
            .band = band,
            .column = column,
            .left = columns_ - column,
            .row = top + (thread >> across_bits_),
            .end = column < columns_ ? top + min(band_rows_, rows_ - top) : 0};
  }

  /// `use(row, load(row))` for each of the thread's rows, with so many loads under way at once.
  template <int AtOnce, class Load, class Use>
  __device__ __forceinline__ void each_row(const Place& place, Load load, Use use) const {
#pragma unroll 1
    for (int first = place.row; first < place.end; first += AtOnce * down_) {
      decltype(load(0)) loaded[AtOnce] = {};
#pragma unroll
      for (int turn = 0; turn < AtOnce; ++turn) {
        if (first + turn * down_ < place.end) loaded[turn] = load(first + turn * down_);
      }
#pragma unroll
      for (int turn = 0; turn < AtOnce; ++turn) {
        if (first + turn * down_ < place.end) use(first + turn * down_, loaded[turn]);
      }
    }
  }

  /// Stores the band's part. `own(i)` is the thread's sums for column i of its quad. The whole
  /// block must call it.
  template <class Own>
  __device__ __forceinline__ void add_up(const Place& place, const Parts& parts, Own own) const {
    auto* pairs = shared_memory<SumPair>();
    const auto thread = static_cast<int>(threadIdx.x);
#pragma unroll
    for (int i = 0; i < 4; ++i) pairs[4 * thread + i] = own(i);
    const SumPair total = add_down(pairs, down_, 4 * across_);
    const int column = (place.column & -(4 * across_)) + thread;
    if (thread < 4 * across_ && column < columns_) {
      parts.store(place.member, place.band, column, total);
    }
  }

 private:
  static constexpr Index kLeastTurns = 8;
  static constexpr Index kBlocksWanted = 132 * kBandBlocks;

  int rows_;
  int columns_;
  int across_;  ///< The threads across a strip.
  int across_bits_;
  int down_;
  Index strips_;
  int band_rows_ = 0;
  int bands_ = 0;
  Radix by_strips_;
  Radix by_bands_;
};

}  // namespace covey::kernels::cuda
