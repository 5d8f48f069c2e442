// Axes and charts.
#include "io/report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace covey::io::report {
namespace {

constexpr double kChartWidth = 340;
constexpr double kChartTop = 8;
constexpr double kChartRight = 12;
constexpr double kChartBottom = 38;
constexpr double kDigitWidth = 6.2;
constexpr double kAxisMargin = 0.05;
constexpr double kMostTicks = 5.5;

/// The least of 1, 2 or 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

/// With as many digits as tell it from its neighbours.
Html tick_label(double value, double step, double largest) {
  if (std::abs(value) < step / 2) return "0";
  const int last = static_cast<int>(std::floor(std::log10(step) + 1e-9));
  if (largest >= 1e4 && largest < 1e9 && last >= 3)
    return last >= 6 ? whole(value / 1e6) + "M" : whole(value / 1e3) + "k";
  if (largest >= 1e-3 && largest < 1e7)
    return last >= 0 ? whole(value) : fmt::format("{:.{}f}", value, -last);
  const int digits = static_cast<int>(std::floor(std::log10(largest))) - last + 1;
  return digits <= 3 ? brief(value) : fmt::format("{:.{}g}", value, digits);
}

Html hinted(const Html& hint) { return hint.empty() ? "" : "<title>" + hint + "</title>"; }

}  // namespace

double Axis::share(double value) const {
  if (!logarithmic) return (value - low) / (high - low);
  return value > 0 ? (std::log(value) - std::log(low)) / (std::log(high) - std::log(low)) : -1;
}

Axis linear_axis(double low, double high, Html title) {
  const double largest = std::max(std::abs(low), std::abs(high));
  const bool has_width = high - low > std::max(largest * 1e-6, 1e-100);
  const double margin = has_width          ? kAxisMargin * (high - low)
                        : largest > 1e-100 ? largest / 10
                                           : 1;
  Axis axis{.title = std::move(title), .low = low - margin, .high = high + margin};
  const double step = round_step((axis.high - axis.low) / (kMostTicks + 1));
  const double first = std::ceil(axis.low / step);
  for (int i = 0; (first + i) * step <= axis.high; ++i)
    axis.ticks.push_back({(first + i) * step, tick_label((first + i) * step, step, largest)});
  return axis;
}

Axis log_axis(double low, double high, Html title) {
  if (!(low > 1e-100 && high > 4 * low)) return linear_axis(low, high, std::move(title));
  const double decades = std::log10(high) - std::log10(low);
  const double margin = std::pow(10, kAxisMargin * decades);
  Axis axis{.title = title + " (log scale)",
            .low = low / margin,
            .high = high * margin,
            .logarithmic = true};
  const std::vector<double> factors = decades < 1.6   ? std::vector{1.0, 2.0, 5.0}
                                      : decades < 2.6 ? std::vector{1.0, 3.0}
                                                      : std::vector{1.0};
  const auto stride = static_cast<int>(std::ceil(decades / kMostTicks));
  const auto last = static_cast<int>(std::floor(std::log10(axis.high)));
  for (int power = last; power >= std::log10(axis.low) - 1; power -= stride) {
    for (const double factor : factors) {
      const double value = factor * std::pow(10, power);
      if (value < axis.low || value > axis.high) continue;
      // One notation for the whole axis.
      const bool powers = power != 0 && (axis.low < 1e-5 || axis.high > 1e5);
      axis.ticks.push_back({value, powers ? fmt::format("{}e{}", factor, power) : brief(value)});
    }
  }
  return axis;
}

Axis category_axis(const std::vector<Html>& labels, Html title) {
  constexpr std::size_t kMostLabels = 12;
  Axis axis{
      .title = std::move(title), .low = -0.5, .high = static_cast<double>(labels.size()) - 0.5};
  for (std::size_t i = 0; i < labels.size(); i += (labels.size() - 1) / kMostLabels + 1)
    axis.ticks.push_back({static_cast<double>(i), labels[i]});
  return axis;
}

Axis score_axis(std::string_view metric, std::vector<double> scores, std::span<const double> kept,
                Html title) {
  constexpr double kFenceInQuartileRanges = 6;
  constexpr double kRatioForLog = 12;
  if (scores.empty()) return linear_axis(0, 1, std::move(title));
  std::ranges::sort(scores);
  const bool is_loss = metric == "loss";
  const double lower = scores[scores.size() / 4];
  const double upper = scores[scores.size() * 3 / 4];
  const double reach = kFenceInQuartileRanges * (upper - lower);
  double low = is_loss ? scores.front() : *std::ranges::lower_bound(scores, lower - reach);
  double high = is_loss ? *(std::ranges::upper_bound(scores, upper + reach) - 1) : scores.back();
  for (const double score : kept) {
    low = std::min(low, score);
    high = std::max(high, score);
  }
  return is_loss && high > kRatioForLog * low ? log_axis(low, high, std::move(title))
                                              : linear_axis(low, high, std::move(title));
}

Chart::Chart(Axis x, Axis y, double height) : x_(std::move(x)), y_(std::move(y)), height_(height) {
  std::size_t longest = 3;
  for (const Axis::Tick& tick : y_.ticks) longest = std::max(longest, tick.label.size());
  left_ = std::round(24 + kDigitWidth * static_cast<double>(longest));
}

/// From the corner of the plotted area, and never so far from it that a browser would give up.
Point Chart::place(const Point& point) const {
  const auto bounded = [](double share) { return std::clamp(share, -50.0, 50.0); };
  return {bounded(x_.share(point[0])) * (kChartWidth - kChartRight - left_),
          bounded(1 - y_.share(point[1])) * (height_ - kChartBottom - kChartTop)};
}

void Chart::line(std::span<const Point> points, std::string_view style, const Html& hint) {
  if (points.empty()) return;
  std::string path;
  for (const Point& point : points) {
    const auto [x, y] = place(point);
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : ' ', x, y);
  }
  const bool lone = points.size() == 1;
  lines_ += fmt::format("<path class=\"{} {}\" d=\"{}{}\">{}</path>\n", lone ? "dot" : "line",
                        style, path, lone ? "h0" : "", hinted(hint));
}

void Chart::dots(std::span<const Point> points, std::string_view style,
                 std::span<const Html> hints) {
  const double bottom = height_ - kChartBottom - kChartTop;
  std::set<std::string> within;
  std::set<std::string> beyond;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto [x, y] = place(points[i]);
    const bool inside = y >= 0 && y <= bottom;
    std::string path = inside  ? fmt::format("M{:.0f} {:.0f}h0", x, y)
                       : y < 0 ? fmt::format("M{:.0f} 4l3-4 3 4", x - 3)
                               : fmt::format("M{:.0f} {:.0f}l3 4 3-4", x - 3, bottom - 4);
    if (hints.empty()) {
      (inside ? within : beyond).insert(std::move(path));
      continue;
    }
    marks_ += fmt::format("<path class=\"{} {}\" d=\"{}\">{}</path>\n", inside ? "dot" : "line",
                          style, path, hinted(hints[i]));
  }
  for (const auto* paths : {&within, &beyond}) {
    if (paths->empty()) continue;
    marks_ += fmt::format("<path class=\"{} {}\" d=\"", paths == &within ? "speck" : "line", style);
    for (const std::string& path : *paths) marks_ += path;
    marks_ += "\"/>\n";
  }
}

void Chart::crosses(std::span<const double> xs, bool at_top) {
  if (xs.empty()) return;
  std::set<double> columns;
  for (const double x : xs) columns.insert(std::round(place({x, y_.low})[0]));
  marks_ += "<path class=\"line bad\" d=\"";
  for (const double x : columns) {
    marks_ += fmt::format("M{} {}l6 6m0-6l-6 6", x - 3,
                          at_top ? -4 : height_ - kChartBottom - kChartTop - 4);
  }
  marks_ += "\"/>\n";
}

Html Chart::svg() const {
  const double width = kChartWidth - kChartRight - left_;
  const double bottom = height_ - kChartBottom - kChartTop;
  std::string grid;
  Html labels;
  for (const auto& [value, label] : x_.ticks) {
    const double x = place({value, y_.low})[0];
    grid += fmt::format("M{:.1f} 0v{}", x, bottom);
    labels += fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", x, bottom + 15, label);
  }
  for (const auto& [value, label] : y_.ticks) {
    const double y = place({x_.low, value})[1];
    grid += fmt::format("M0 {:.1f}h{}", y, width);
    labels += fmt::format(R"(<text class="end" x="-5" y="{:.1f}">{}</text>)", y + 4, label);
  }
  labels += fmt::format(
      R"svg(<text x="{}" y="{}">{}</text><text transform="rotate(-90)" x="{}" y="{}">{}</text>)svg",
      width / 2, bottom + 33, x_.title, -bottom / 2, 11 - left_, y_.title);
  // The inner svg cuts off the lines that leave it.
  return fmt::format(
      "<svg class=\"chart\" viewBox=\"{} {} {} {}\" role=\"img\" aria-label=\"{} against {}\">\n"
      "<path class=\"grid\" d=\"{}\"/><path class=\"frame\" d=\"M0 0v{}h{}\"/>\n{}\n"
      "<svg width=\"{}\" height=\"{}\">\n{}</svg>\n{}</svg>\n",
      -left_, -kChartTop, kChartWidth, height_, y_.title, x_.title, grid, bottom, width, labels,
      width, bottom, lines_, marks_);
}

}  // namespace covey::io::report
