// Augmenting images together with their boxes. Both kernels make the same draw for a row.
#pragma once

#include "kernels/image.h"
#include "kernels/region.h"

namespace covey::kernels {

/// The part of an image's axis, in whole pixels, that is stretched over the whole axis. It may
/// reach outside the image.
struct Stretched {
  std::int32_t begin = 0;
  std::int32_t size = 0;
  std::int32_t whole = 0;
  bool mirrored = false;

  /// The centre of a shown pixel lies `share` of the way from the image's pixel `before` to the
  /// next.
  struct Source {
    std::int32_t before;
    float share;
  };
  constexpr Source source(std::int32_t pixel) const {
    const std::int32_t centre = 2 * (mirrored ? whole - 1 - pixel : pixel) + 1;
    const std::int32_t unit = 2 * whole;
    const std::int32_t place = unit * (begin + whole) + centre * size - whole;  // Never negative.
    return {place / unit - whole, static_cast<float>(place % unit) / static_cast<float>(unit)};
  }
  constexpr bool holds(std::int32_t pixel) const { return pixel >= 0 && pixel < whole; }
};

/// What one row of a batch has drawn.
struct JitterDraw {
  Stretched down{};
  Stretched across{};
  float brightness = 1;
  float saturation = 1;
};

/// Each edge of the frame moves in or out by itself, which shifts, scales and stretches.
struct JitterWindow {
  Index lines = 0;  ///< At most 16384, as are the positions.
  Index positions = 0;
  float reach = 0;    ///< How far an edge may move, as a share of the side. Below a half.
  float color = 0;    ///< How far the factors of brightness and saturation may be from 1.
  bool flip = false;  ///< Half the rows are mirrored from left to right.

  constexpr JitterDraw draw(const Cursor& cursor, Index row) const {
    const RandomBlock edges = noise_words(cursor, 0x65646765, static_cast<std::uint32_t>(row));
    const RandomBlock looks = noise_words(cursor, 0x6C6F6F6B, static_cast<std::uint32_t>(row));
    return {.down = stretch(lines, edges[0], edges[1], false),
            .across = stretch(positions, edges[2], edges[3], flip && looks[0] >> 31 != 0),
            .brightness = 1 + color * (2 * open_unit(looks[1]) - 1),
            .saturation = 1 + color * (2 * open_unit(looks[2]) - 1)};
  }

  constexpr Stretched stretch(Index side, std::uint32_t first, std::uint32_t last,
                              bool mirrored) const {
    const auto whole = static_cast<std::int32_t>(side);
    const auto most = static_cast<std::int32_t>(reach * static_cast<float>(side));
    const auto places = static_cast<std::uint32_t>(2 * most + 1);
    const std::int32_t begin = static_cast<std::int32_t>(scale_to(first, places)) - most;
    const std::int32_t end = whole + static_cast<std::int32_t>(scale_to(last, places)) - most;
    return {begin, end - begin, whole, mirrored};
  }
  bool operator==(const JitterWindow&) const = default;
};

/// Shows each row's frame by bilinear interpolation. Before that, a sample becomes
/// brightness * (gray + saturation * (x - gray)) * gain + offset, and what lies outside the image
/// is 0, which is the mean color. Only an image of three channels has a gray that differs from x.
struct JitterImages {
  static constexpr const char* name = "jitter_images";

  Index batch = 0;
  Index channels = 0;
  JitterWindow window{};
  In<float> x{};  ///< [batch, lines, positions, channels]
  In<Cursor> cursor{};
  In<float> normal{};  ///< [2, channels]: the gains, then the offsets.
  Out<float> y{};      ///< Like x.

  auto operands() { return std::tie(x, cursor, normal, y); }
  Index flops() const { return 14 * batch * window.lines * window.positions * channels; }
  bool operator==(const JitterImages&) const = default;
};

/// A box with less of its area than this in the frame is dropped.
inline constexpr float kLeastShown = 0.25F;

/// Moves boxes with their images, and clips them to the frame. A dropped box becomes all zeros.
struct JitterBoxes {
  static constexpr const char* name = "jitter_boxes";

  Index batch = 0;
  Index slots = 0;
  JitterWindow window{};
  In<float> boxes{};  ///< [batch, slots, BoxField::count]
  In<Cursor> cursor{};
  Out<float> moved{};  ///< Like the boxes.

  auto operands() { return std::tie(boxes, cursor, moved); }
  Index flops() const { return 30 * batch * slots; }
  bool operator==(const JitterBoxes&) const = default;
};

}  // namespace covey::kernels
