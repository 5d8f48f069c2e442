// The learning curves: the leaders in colour, over a bounded number of the others.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "io/report/chart.h"
#include "io/report/sections.h"

namespace covey::io::report {
namespace {

constexpr std::size_t kColouredCurves = 5;
constexpr std::size_t kMostGreyCurves = 100;
constexpr std::size_t kMostCurvePoints = 120;
constexpr std::size_t kMostGreyPoints = 30;

/// Members that are drawn as one curve.
struct Strand {
  std::string name;
  std::span<const MemberRecord> members;
  std::string style{};
};

/// The members' mean, at the steps that all of those with a curve have reached.
std::vector<Point> mean_curve(std::span<const MemberRecord> members, std::string_view column) {
  std::map<double, Point> sums;
  double curves = 0;
  for (const MemberRecord& member : members) {
    const auto curve = member.curves.find(column);
    if (curve == member.curves.end()) continue;
    ++curves;
    for (const auto& [step, value] : curve->second) {
      sums[step][0] += value;
      sums[step][1] += 1;
    }
  }
  std::vector<Point> mean;
  for (const auto& [step, sum] : sums) {
    if (sum[1] == curves) mean.push_back({step, sum[0] / curves});
  }
  return mean;
}

/// At most so many, evenly spread, with the first and the last.
template <class Item>
std::vector<Item> thinned(const std::vector<Item>& items, std::size_t most) {
  if (items.size() <= most) return items;
  std::vector<Item> some;
  some.reserve(most);
  for (std::size_t i = 0; i < most; ++i) some.push_back(items[i * (items.size() - 1) / (most - 1)]);
  return some;
}

/// The trials, best first; or the members, if there is one trial.
std::vector<Strand> strands_of(const RunRecord& run) {
  std::vector<Strand> strands;
  for (const TrialRecord& trial : run.trials) {
    if (run.trials.size() > 1) {
      strands.push_back({trial.id, trial.members});
      continue;
    }
    for (const MemberRecord& member : trial.members) strands.push_back({member.id, {&member, 1}});
  }
  std::erase_if(strands, [](const Strand& strand) {
    return std::ranges::all_of(strand.members,
                               [](const auto& each) { return each.curves.empty(); });
  });
  return strands;
}

/// Nothing, if no curve has two points.
Html curve_card(const std::vector<Strand>& strands, const std::string& column,
                const std::string& metric, const Html& title) {
  std::vector<std::vector<Point>> curves;
  std::vector<double> values;
  std::vector<double> kept;
  double last_step = 0;
  for (const Strand& strand : strands) {
    const auto& curve =
        curves.emplace_back(thinned(mean_curve(strand.members, column),
                                    strand.style == "rest" ? kMostGreyPoints : kMostCurvePoints));
    for (const auto& [step, value] : curve) {
      values.push_back(value);
      last_step = std::max(last_step, step);
      if (strand.style == "c0") kept.push_back(value);
    }
  }
  if (std::ranges::none_of(curves, [](const auto& curve) { return curve.size() > 1; })) return "";
  Axis steps = linear_axis(0, last_step, "step");
  steps.low = 0;
  std::erase_if(steps.ticks,
                [](const Axis::Tick& tick) { return tick.value != std::round(tick.value); });
  Chart chart(steps, score_axis(metric, values, kept, metric_name(metric)), 240);
  for (std::size_t i = strands.size(); i-- > 0;)
    chart.line(curves[i], strands[i].style, escape(strands[i].name));
  return card(title, chart.svg());
}

}  // namespace

Html curves_part(const RunRecord& run) {
  const std::vector<Strand> all = strands_of(run);
  if (all.empty()) return "";
  const auto rest = all.begin() + std::min(all.size(), kColouredCurves);
  std::vector<Strand> shown(all.begin(), rest);
  Html items;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    shown[i].style = fmt::format("c{}", i);
    const bool best = i == 0 && run.trials.size() > 1;
    items += legend_item(shown[i].style, escape(shown[i].name) + (best ? ", the best" : ""));
  }
  const std::vector<Strand> others(rest, all.end());
  for (const Strand& strand : thinned(others, kMostGreyCurves))
    shown.push_back({strand.name, strand.members, "rest"});
  if (!others.empty()) {
    items += legend_item("rest", others.size() > kMostGreyCurves
                                     ? fmt::format("{} of the {} others, evenly spread",
                                                   kMostGreyCurves, whole(others.size()))
                                     : counted(others.size(), "other"));
  }

  Html charts = curve_card(shown, "train_loss", "loss", "Training loss");
  const std::string headline = run.metrics.empty() ? "loss" : run.metrics.front();
  for (const std::string& metric :
       {std::string("loss"), run.metric == "loss" ? headline : run.metric})
    charts += curve_card(shown, "valid_" + metric, metric, "Validation " + metric_name(metric));
  if (charts.empty()) {
    return note(run.is_complete() ? "Each member was validated once, so there are no curves. A "
                                    "larger <code>train.validations</code> gives them."
                                  : "No member has been validated twice yet.");
  }
  const bool means = run.trials.size() > 1 && run.trials.front().members.size() > 1;
  return (means ? note("Each curve is the mean of a trial’s members.") : "") +
         (shown.size() > 1 ? legend(items) : "") + cards(charts, "wide");
}

}  // namespace covey::io::report
