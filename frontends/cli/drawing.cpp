// Draws boxes on a picture, each with its class and score.
#include "frontends/cli/drawing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "frontends/cli/font.h"

namespace covey::cli {
namespace {

using Colour = std::array<float, 3>;

/// Hues a golden angle apart keep any number of classes distinct.
Colour colour_of_class(int label) {
  const double hue = 6 * std::fmod(0.15 + label * 0.381966, 1.0);
  const auto channel = [&](double peak) {
    const double distance = std::abs(std::remainder(hue - peak, 6.0));
    return static_cast<float>(0.35 + 0.65 * std::clamp(2 - distance, 0.0, 1.0));
  };
  return {channel(0), channel(2), channel(4)};
}

/// Whole pixels; `right` and `bottom` lie just outside.
struct Area {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  double shared_with(const Area& other) const {
    const double across = std::min(right, other.right) - std::max(left, other.left);
    const double down = std::min(bottom, other.bottom) - std::max(top, other.top);
    return std::max(across, 0.0) * std::max(down, 0.0);
  }
};

Area area_of(const Box& box) {
  const auto whole = [](float edge) { return static_cast<int>(std::lround(edge)); };
  return {whole(box.left), whole(box.top), whole(box.right), whole(box.bottom)};
}

/// The font has only ASCII, so a name with other letters is told by its number.
std::string caption_of(const Box& box, const std::string& name) {
  const bool is_plain = std::ranges::all_of(name, has_glyph);
  return fmt::format("{} {:.2f}", is_plain ? name : fmt::format("#{}", box.label), box.score);
}

class Canvas {
 public:
  explicit Canvas(const Image& source)
      : height_(static_cast<int>(source.pixels.shape[0])),
        width_(static_cast<int>(source.pixels.shape[1])),
        dot_(std::max(1, (std::max(height_, width_) + 250) / 500)),
        values_(std::size_t{3} * height_ * width_) {
    const std::vector<float>& from = source.pixels.values;
    const std::size_t repeats = values_.size() / from.size();  // 3 for gray.
    const auto [darkest, lightest] = std::ranges::minmax(from);
    const bool stretches = source.bits > 8 && lightest > darkest;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const float value = from[i / repeats];
      values_[i] = stretches ? (value - darkest) / (lightest - darkest) : value;
    }
  }

  void outline(const Area& box, const Colour& colour) {
    const int line = dot_ + (std::max(height_, width_) >= 300 ? 1 : 0);
    fill({box.left, box.top, box.right, box.top + line}, colour);
    fill({box.left, box.bottom - line, box.right, box.bottom}, colour);
    fill({box.left, box.top, box.left + line, box.bottom}, colour);
    fill({box.right - line, box.top, box.right, box.bottom}, colour);
  }

  /// At the corner of the box where it hides the least of the captions before it.
  Area place_caption(const Area& box, const std::string& text, std::span<const Area> taken) const {
    const int across = (static_cast<int>(text.size()) * kAdvance + 2 * kMargin - 1) * dot_;
    const int down = (kGlyphHeight + kMargin + 1) * dot_;
    std::vector<Area> places;
    for (const int top : {box.top - down, box.top, box.bottom - down, box.bottom}) {
      for (const int left : {box.left, box.right - across}) {
        const int x = std::max(0, std::min(left, width_ - across));
        const int y = std::max(0, std::min(top, height_ - down));
        places.push_back({x, y, x + across, y + down});
      }
    }
    return std::ranges::min(places, {}, [&](const Area& place) {
      double hidden = 0;
      for (const Area& other : taken) hidden += place.shared_with(other);
      return hidden;
    });
  }

  void caption(const Area& place, const std::string& text, const Colour& colour) {
    fill(place, colour);
    const float ink = 0.3 * colour[0] + 0.6 * colour[1] + 0.1 * colour[2] > 0.5 ? 0 : 1;
    for (int i = 0; i < std::ssize(text); ++i) {
      for (int y = 0; y < kGlyphHeight; ++y) {
        for (int x = 0; x < kGlyphWidth; ++x) {
          if (!has_ink(text[i], y, x)) continue;
          const int left = place.left + (kMargin + i * kAdvance + x) * dot_;
          const int top = place.top + (kMargin + y) * dot_;
          fill({left, top, left + dot_, top + dot_}, {ink, ink, ink});
        }
      }
    }
  }

  Image finish() && { return {.pixels = {{height_, width_, 3}, std::move(values_)}}; }

 private:
  static constexpr int kAdvance = kGlyphWidth + 1;
  static constexpr int kMargin = 2;

  void fill(const Area& area, const Colour& colour) {
    for (int y = std::max(area.top, 0); y < std::min(area.bottom, height_); ++y) {
      for (int x = std::max(area.left, 0); x < std::min(area.right, width_); ++x) {
        std::ranges::copy(colour, &values_[3 * (std::size_t{1} * y * width_ + x)]);
      }
    }
  }

  int height_;
  int width_;
  int dot_;  ///< The side of a glyph's dot in pixels, so that text stays legible in a large
             ///< picture.
  std::vector<float> values_;
};

}  // namespace

Image with_boxes_drawn(const Image& source, std::span<const Box> boxes,
                       std::span<const std::string> classes) {
  Canvas canvas(source);
  std::vector<Area> places;
  for (const Box& box : boxes) {
    places.push_back(
        canvas.place_caption(area_of(box), caption_of(box, classes[box.label]), places));
  }
  // The best box comes out on top, and no outline crosses a caption.
  for (std::size_t i = boxes.size(); i-- > 0;)
    canvas.outline(area_of(boxes[i]), colour_of_class(boxes[i].label));
  for (std::size_t i = boxes.size(); i-- > 0;) {
    canvas.caption(places[i], caption_of(boxes[i], classes[boxes[i].label]),
                   colour_of_class(boxes[i].label));
  }
  return std::move(canvas).finish();
}

}  // namespace covey::cli
