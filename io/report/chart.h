// Charts as inline SVG. Their colours come from the style sheet, by class.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/report/findings.h"
#include "io/report/html.h"

namespace covey::io::report {

struct Axis {
  struct Tick {
    double value = 0;
    Html label{};
  };

  Html title{};
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  std::vector<Tick> ticks{};

  /// 0 at `low`, and 1 at `high`.
  double share(double value) const;
};

/// These cover the bounds, with a margin and round ticks.
Axis linear_axis(double low, double high, Html title);
Axis log_axis(double low, double high, Html title);
/// The categories lie at 0, 1, 2 and so on.
Axis category_axis(const std::vector<Html>& labels, Html title);

/// Covers the scores but for the few that are far worse than the rest, since those would squeeze
/// the differences that matter into one line. All of `kept` is covered.
Axis score_axis(std::string_view metric, std::vector<double> scores, std::span<const double> kept,
                Html title);

class Chart {
 public:
  /// It is as wide as a phone, and scales from there.
  Chart(Axis x, Axis y, double height = 220);

  /// What leaves the axes is cut off.
  void line(std::span<const Point> points, std::string_view style, const Html& hint = "");
  /// A point beyond the vertical axis is an arrowhead at its end. With a hint for each point they
  /// are an element each; without, any number cost little.
  void dots(std::span<const Point> points, std::string_view style,
            std::span<const Html> hints = {});
  /// Crosses at the top or the bottom, for what has no score.
  void crosses(std::span<const double> xs, bool at_top);

  Html svg() const;

 private:
  Point place(const Point& point) const;

  Axis x_;
  Axis y_;
  double height_;
  double left_;
  Html lines_;
  Html marks_;
};

}  // namespace covey::io::report
