// The score against each key that varies.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>

#include "io/report/chart.h"
#include "io/report/files.h"
#include "io/report/sections.h"

namespace covey::io::report {
namespace {

/// Up to this many trials, each dot names its own when pointed at.
constexpr std::size_t kMostHintedTrials = 150;
constexpr std::size_t kMostNumberCategories = 8;
/// The characters that fit along an axis.
constexpr std::size_t kAxisCharacters = 42;

/// Where a key puts each trial.
struct Placing {
  Axis axis{};
  std::vector<double> centres{};
  double jitter = 0;  ///< The width that the dots of one category are spread over.
  Html key{};         ///< What the axis's labels stand for, if the values were too long.

  /// Steps of the golden ratio spread any number of dots evenly, and leave the best in the middle.
  double x(std::size_t rank) const {
    return centres[rank] +
           jitter * std::remainder(static_cast<double>(rank) * std::numbers::phi, 1);
  }
};

Placing place_by_number(std::vector<double> xs, const SpecEntry& entry) {
  constexpr double kRatioOfLogGrid = 50;
  auto [low, high] = std::ranges::minmax(xs);
  const bool listed =
      !entry.sampler || entry.sampler == Sampler::grid || entry.sampler == Sampler::choice;
  if (!listed) {
    low = std::min(low, entry.value.list()[0].real());
    high = std::max(high, entry.value.list()[1].real());
  }
  const bool logarithmic =
      entry.sampler == Sampler::log_uniform || (listed && high > kRatioOfLogGrid * low);
  return {logarithmic ? log_axis(low, high, "value") : linear_axis(low, high, "value"),
          std::move(xs)};
}

Placing place_by_category(const RunRecord& run, std::size_t key,
                          const std::vector<std::string>& values) {
  const bool fit = std::ranges::all_of(values, [&](const std::string& value) {
    return (setting_value(value).size() + 1) * values.size() <= kAxisCharacters;
  });
  Placing placing;
  std::vector<Html> labels;
  std::map<std::string_view, double> places;
  for (const std::string& value : values) {
    places[value] = static_cast<double>(labels.size());
    labels.push_back(fit ? setting_value(value) : fmt::format("#{}", labels.size() + 1));
    if (!fit) placing.key += fmt::format("<li><code>{}</code>", setting_value(value));
  }
  if (!fit) placing.key = "<ol class=\"note\">" + placing.key + "</ol>\n";
  placing.axis = category_axis(labels, "value");
  if (run.trials.size() > values.size()) placing.jitter = 0.5;
  for (const TrialRecord& trial : run.trials)
    placing.centres.push_back(places.at(trial.settings[key]));
  return placing;
}

Placing place_trials(const RunRecord& run, std::size_t key) {
  std::vector<std::string> values;
  std::vector<double> numbers;
  for (const TrialRecord& trial : run.trials) {
    values.push_back(trial.settings[key]);
    numbers.push_back(number_in(values.back()));
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (!std::ranges::all_of(numbers, [](double number) { return std::abs(number) < 1e100; }))
    return place_by_category(run, key, values);

  const auto found = run.spec.find(run.keys[key]);
  const SpecEntry entry = found == run.spec.end() ? SpecEntry() : found->second;
  const bool few = entry.sampler == Sampler::grid || entry.sampler == Sampler::choice ||
                   entry.sampler == Sampler::integer;
  if (!few || values.size() > kMostNumberCategories)
    return place_by_number(std::move(numbers), entry);
  std::ranges::sort(values, {}, number_in);
  return place_by_category(run, key, values);
}

/// The class of a trial's dot; "bad" is a cross, and "" nothing.
std::string_view mark_of(const RunRecord& run, const TrialRecord& trial) {
  if (trial.state == "diverged") return "bad";
  if (std::isnan(trial.mean)) return "";
  if (&trial == run.leader()) return "best";
  return trial.state == "complete" ? "done" : "rest";
}

/// How much of the trials' order the key accounts for, beyond what chance would: the variance of
/// their ranks between the thirds of its axis. Unlike a correlation, it sees a peak in the middle.
double sway_of(const RunRecord& run, const Placing& placing) {
  std::vector<std::size_t> thirds;
  for (std::size_t i = 0; i < run.trials.size(); ++i) {
    if (mark_of(run, run.trials[i]).empty()) continue;
    thirds.push_back(
        static_cast<std::size_t>(std::clamp(3 * placing.axis.share(placing.centres[i]), 0.0, 2.0)));
  }
  const auto count = static_cast<double>(thirds.size());
  std::map<std::size_t, Point> sums;
  for (std::size_t rank = 0; rank < thirds.size(); ++rank) {
    sums[thirds[rank]][0] += static_cast<double>(rank) - (count - 1) / 2;
    sums[thirds[rank]][1] += 1;
  }
  const double by_chance = count * (count + 1) / 12;
  double sway = by_chance;
  for (const auto& [third, sum] : sums) sway += sum[0] * sum[0] / sum[1] - by_chance;
  return sway;
}

Html effect_card(const RunRecord& run, std::size_t key, const Placing& placing,
                 const Axis& scores) {
  Chart chart(placing.axis, scores, 210);
  std::vector<double> diverged;
  for (std::size_t i = 0; i < run.trials.size(); ++i) {
    if (mark_of(run, run.trials[i]) == "bad") diverged.push_back(placing.x(i));
  }
  chart.crosses(diverged, run.metric == "loss");
  for (const std::string_view mark : {"rest", "done", "best"}) {
    std::vector<Point> points;
    std::vector<Html> hints;
    for (std::size_t i = 0; i < run.trials.size(); ++i) {
      const TrialRecord& trial = run.trials[i];
      if (mark_of(run, trial) != mark) continue;
      points.push_back({placing.x(i), trial.mean});
      if (run.trials.size() > kMostHintedTrials && mark != "best") continue;
      hints.push_back(fmt::format("{}: {} at {}", escape(trial.id),
                                  metric_value(run.metric, trial.mean),
                                  setting_value(trial.settings[key])));
    }
    chart.dots(points, mark, hints);
  }
  return card(code(run.keys[key]), chart.svg() + placing.key);
}

}  // namespace

Html effects_part(const RunRecord& run) {
  if (run.trials.size() < 2 || run.keys.empty()) return "";
  std::vector<double> scores;
  std::map<std::string_view, int> marks;
  for (const TrialRecord& trial : run.trials) {
    const std::string_view mark = mark_of(run, trial);
    ++marks[mark];
    if (!mark.empty() && mark != "bad") scores.push_back(trial.mean);
  }
  if (scores.empty() && !marks.contains("bad")) return "";
  Axis axis = score_axis(run.metric, scores, {}, "validation " + metric_name(run.metric));
  if (scores.empty()) axis.ticks.clear();
  if (marks.contains("bad")) {
    // The crosses get a strip of their own, so that none is taken for a score.
    double& worst = run.metric == "loss" ? axis.high : axis.low;
    const double best = run.metric == "loss" ? axis.low : axis.high;
    worst = axis.logarithmic ? worst * std::pow(worst / best, 0.08) : worst + 0.08 * (worst - best);
  }

  Html items;
  if (marks.contains("best")) items += legend_item("round best", "the best trial");
  if (marks.contains("done")) items += legend_item("round done", "complete");
  if (marks.contains("rest"))
    items += legend_item("round rest", run.is_complete() ? "pruned" : "not trained to the end");
  if (marks.contains("bad")) items += "<li><em>×</em> diverged";
  if (std::ranges::any_of(scores,
                          [&](double score) { return score < axis.low || score > axis.high; }))
    items += fmt::format("<li>{} off the scale", run.metric == "loss" ? "∧" : "∨");

  std::multimap<double, Html, std::greater<>> by_sway;
  for (std::size_t key = 0; key < run.keys.size(); ++key) {
    const Placing placing = place_trials(run, key);
    by_sway.emplace(sway_of(run, placing), effect_card(run, key, placing, axis));
  }
  Html charts;
  for (const auto& [sway, chart] : by_sway) charts += chart;
  return note(fmt::format(
             "Each dot is a trial, and {} is better.{}", run.metric == "loss" ? "lower" : "higher",
             run.keys.size() > 1 ? " The keys that seem to matter most come first." : "")) +
         legend(items) + cards(charts, "wide");
}

}  // namespace covey::io::report
