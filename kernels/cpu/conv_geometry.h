// How the CPU convolution cuts up its pixels: into boxes for tiles, and stretches with equal taps.
#pragma once

#include "kernels/cpu/families.h"

namespace covey::kernels::cpu {

/// What a heavy pass aims for, so that 32 threads end at about the same time.
inline constexpr Index kEnoughTiles = 64;

/// A tile with less arithmetic than this is not worth setting up.
inline constexpr Index kLeastTileFlops = Index{1} << 22;

/// Whether there are several groups, each of one input and one output.
inline bool is_depthwise(const ConvShape& shape) {
  return shape.groups > 1 && shape.inputs == shape.groups && shape.outputs == shape.groups;
}

/// How many tiles the arithmetic of a pass is worth, up to kEnoughTiles.
inline Index wanted_tiles(const ConvShape& shape) {
  return std::clamp<Index>(shape.flops() / kLeastTileFlops, 1, kEnoughTiles);
}

/// Cuts `size` things into pieces that differ by at most one grain.
class Cut {
 public:
  Cut() = default;

  /// As few pieces as hold at most `most` things each, or one grain if that is more.
  Cut(Index size, Index most, Index grain = 1);

  Index count() const { return count_; }
  Index largest() const { return std::min(ceil_div(grains_, count_) * grain_, size_); }
  Range operator[](Index piece) const {
    return {piece * grains_ / count_ * grain_,
            std::min((piece + 1) * grains_ / count_ * grain_, size_)};
  }

 private:
  Index size_ = 1;
  Index grain_ = 1;
  Index grains_ = 1;
  Index count_ = 1;
};

struct Box {
  Range rows;
  Range lines;
  Range positions;

  Index pixels() const { return rows.size() * lines.size() * positions.size(); }
};

/// Cuts a tensor's pixels into boxes of whole rows, or else of whole lines, or else of positions.
class Boxes {
 public:
  Boxes() = default;
  Boxes(Index rows, Index lines, Index positions, Index most_pixels);

  Index count() const { return rows_.count() * lines_.count() * positions_.count(); }
  Box operator[](Index box) const;

  /// No box is larger along any axis.
  Box largest() const {
    return {{0, rows_.largest()}, {0, lines_.largest()}, {0, positions_.largest()}};
  }

 private:
  Cut rows_;
  Cut lines_;
  Cut positions_;
};

/// Results along an axis that read the same taps. They lie `phases` apart, and their sources
/// `stride` apart.
struct Stretch {
  Index first = 0;
  Index count = 0;
  Index first_tap = 0;
  Index taps = 0;    ///< How many, each Axis::tap_step() after the last.
  Index source = 0;  ///< What the first result reads at the first tap.
};

/// At each tap, result i reads the source (i * stride + origin + tap * dilation) / phases, if that
/// is a whole number and lies inside. This describes a convolution, and with the taps reversed its
/// data gradient.
struct Axis {
  Index results = 1;
  Index sources = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index origin = 0;
  Index phases = 1;

  static Axis of_lines(const ConvShape& shape);
  static Axis of_positions(const ConvShape& shape);

  /// The data gradient's axis, given the convolution's.
  Axis reversed() const;

  /// From one tap that a result reads to the next.
  Index tap_step() const;

  /// The same in sources.
  Index tap_distance() const { return tap_step() * dilation / phases; }

  /// The longest that starts at `first` and stays before `end`.
  Stretch stretch(Index first, Index end) const;

  template <class Visit>
  void for_each_stretch(Range range, const Visit& visit) const {
    for (Index phase = 0; phase < phases; ++phase) {
      for (Index first = range.begin + phase; first < range.end;) {
        const Stretch next = stretch(first, range.end);
        visit(next);
        first += next.count * phases;
      }
    }
  }

  // The rest is for an axis with one phase.

  Index source(Index result, Index tap) const { return result * stride + origin + tap * dilation; }

  /// The sources from the first that these results read to the last, padding included.
  Range reach(Range range) const {
    return {source(range.begin, 0), source(range.end - 1, kernel - 1) + 1};
  }

  /// Those of the results for which the tap is not on padding.
  Range inside(Range range, Index tap) const;
};

}  // namespace covey::kernels::cpu
