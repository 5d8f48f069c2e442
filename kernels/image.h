// Gathering a batch of images with their augmentation, and adding noise.
#pragma once

#include "kernels/cursor.h"
#include "kernels/random.h"
#include "kernels/view.h"

namespace covey::kernels {

/// Where one image, [lines, positions, channels], lies among the bytes of a data set.
struct ImageRange {
  std::int64_t start = 0;  ///< A multiple of sample_bytes.
  std::int32_t lines = 0;
  std::int32_t positions = 0;
  std::int32_t channels = 0;
  std::int32_t sample_bytes = 0;  ///< 1 and 2 are unsigned integers, and 4 is a float.

  constexpr Index bytes() const { return Index{lines} * positions * channels * sample_bytes; }
  /// What brings a sample to the range from 0 to 1. Floats are taken as they are.
  constexpr float unit() const {
    return sample_bytes == 1 ? 1.0F / 255 : sample_bytes == 2 ? 1.0F / 65535 : 1.0F;
  }
};

/// Which part of an image a row of the batch shows. Its pixel (l, p) is the image's line
/// line + l * line_by_line + p * line_by_position, and likewise for the position.
struct Placement {
  std::int32_t line = 0;
  std::int32_t line_by_line = 1;
  std::int32_t line_by_position = 0;
  std::int32_t position = 0;
  std::int32_t position_by_line = 0;
  std::int32_t position_by_position = 1;
};

/// A window on each image, which by default is in its middle and upright.
struct ImageWindow {
  Index lines = 0;
  Index positions = 0;
  bool crop = false;  ///< It lies anywhere, ...
  Index padding = 0;  ///< ... up to this far outside the image.
  bool flip = false;  ///< Half the rows are mirrored from left to right.
  bool turn = false;  ///< Each row is given from 0 to 3 quarter turns. The window must be square.

  /// Of the batch's row number `row`. Two images of one size get the same for the same row.
  constexpr Placement place(const Cursor& cursor, Index row, const ImageRange& image) const {
    const auto step = static_cast<std::uint64_t>(cursor.step);
    const RandomBlock words = philox(cursor.noise_key, {static_cast<std::uint32_t>(row), 0x63726F70,
                                                        low_word(step), high_word(step)});
    Placement at{.line = corner(image.lines - lines, words[0]),
                 .position = corner(image.positions - positions, words[1])};
    // The eight symmetries of a square: mirror either axis or not, then swap the axes or not.
    const std::uint32_t turns = turn ? words[2] >> 30 : 0;
    if (turns >= 2) {
      at.line += static_cast<std::int32_t>(lines - 1);
      at.line_by_line = -1;
    }
    if ((turns == 1 || turns == 2) != (flip && words[3] >> 31 != 0)) {
      at.position += static_cast<std::int32_t>(positions - 1);
      at.position_by_position = -1;
    }
    if (turns % 2 == 0) return at;
    return {at.line, 0, at.line_by_line, at.position, at.position_by_position, 0};
  }

  constexpr std::int32_t corner(Index spare, std::uint32_t word) const {
    if (!crop || spare + 2 * padding < 0) return static_cast<std::int32_t>(spare / 2);
    const auto places = static_cast<std::uint32_t>(spare + 2 * padding + 1);
    return static_cast<std::int32_t>(scale_to(word, places) - padding);
  }
  bool operator==(const ImageWindow&) const = default;
};

/// How much red, green and blue count in gray (ITU-R BT.601).
inline constexpr float kGrayOfRed = 0.299F;
inline constexpr float kGrayOfGreen = 0.587F;
inline constexpr float kGrayOfBlue = 0.114F;

/// y = sample * unit * gain + offset, where a sample outside the image is 0.
///
/// An image has the batch's channels; or one, which is repeated; or three for a batch of one, which
/// gets their gray. Images may differ in that, in size and in sample_bytes.
struct GatherImages {
  static constexpr const char* name = "gather_images";

  Index batch = 0;
  Index channels = 0;
  ImageWindow window{};
  In<std::int32_t> rows{};   ///< [batch]
  In<ImageRange> ranges{};   ///< One for each row of the data set, shared.
  In<std::uint8_t> table{};  ///< Shared, and aligned for a float.
  In<Cursor> cursor{};
  In<float> normal{};  ///< [2, channels]: the gains, then the offsets. Optional.
  Out<float> y{};      ///< [batch, lines, positions, channels]

  auto operands() { return std::tie(rows, ranges, table, cursor, normal, y); }
  Index flops() const { return 2 * batch * window.lines * window.positions * channels; }
  bool operator==(const GatherImages&) const = default;
};

/// y = x + deviation * a standard normal draw, by Box and Muller's method.
///
/// Elements go in groups of 64. In group g, for j below 16 and w = noise_words(cursor, stream,
/// 16 g + j), the elements j and j + 16 are r cos(a) and r sin(a), with r = sqrt(-2 log(open_unit(
/// w[0]))) and a = 2 pi open_unit(w[1]). Elements j + 32 and j + 48 come from w[2] and w[3]
/// likewise. That order lets vectors and warps write whole lines.
struct AddNoise {
  static constexpr const char* name = "add_noise";

  Index count = 0;
  std::uint32_t stream = 0;  ///< Tells one layer from another.
  In<float> x{};
  In<Cursor> cursor{};
  In<float> deviation{};  ///< [1]
  Out<float> y{};

  auto operands() { return std::tie(x, cursor, deviation, y); }
  Index flops() const { return 40 * count; }
  bool operator==(const AddNoise&) const = default;
};

inline constexpr Index kNoiseGroup = 64;

constexpr RandomBlock noise_words(const Cursor& cursor, std::uint32_t stream, std::uint32_t block) {
  const auto step = static_cast<std::uint64_t>(cursor.step);
  return philox(cursor.noise_key, {block, stream, low_word(step), high_word(step)});
}

/// Strictly between 0 and 1, and exact in a float.
constexpr float open_unit(std::uint32_t word) {
  return (static_cast<float>(word >> 9) + 0.5F) * 0x1p-23F;
}

}  // namespace covey::kernels
