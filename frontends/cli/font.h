// A small bitmap font of printable ASCII, so that drawing text needs no font on the machine.
#pragma once

namespace covey::cli {

constexpr int kGlyphWidth = 5;
constexpr int kGlyphHeight = 9;  ///< Seven rows above the baseline, and two below.

constexpr bool has_glyph(char letter) { return letter >= ' ' && letter <= '~'; }

/// Whether a glyph's dot, counted from its top left, is inked.
bool has_ink(char letter, int row, int column);

}  // namespace covey::cli
