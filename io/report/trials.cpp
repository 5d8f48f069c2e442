// The table of trials.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/report/sections.h"
#include "io/text.h"

namespace covey::io::report {
namespace {

/// A browser sorts this many at once, and nobody reads further.
constexpr std::size_t kMostTrialRows = 1000;

/// Such as "27 complete and 3 diverged".
Html count_states(const RunRecord& run) {
  std::map<std::string, double> counts;
  for (const TrialRecord& trial : run.trials) ++counts[trial.state];
  std::vector<Html> items;
  items.reserve(counts.size());
  for (const auto& [state, count] : counts) items.push_back(whole(count) + " " + escape(state));
  return listing(items, "and");
}

Html two_lines(const Html& upper, const Html& lower) {
  return "<small>" + upper + "</small>" + lower;
}

Html state_cell(const std::string& state) {
  const bool bad = state == "diverged" || state == "failed";
  return bad ? "<em>" + state + "</em>" : escape(state);
}

}  // namespace

Html trials_part(const RunRecord& run) {
  if (run.trials.size() < 2) return "";
  const auto any = [&](auto holds) { return std::ranges::any_of(run.trials, holds); };
  const bool states = any([](const TrialRecord& trial) { return trial.state != "complete"; });
  const bool spreads = any([](const TrialRecord& trial) { return !std::isnan(trial.deviation); });
  std::vector<std::string> others = run.metrics;
  std::erase(others, run.metric);
  const std::string tested = run.metrics.empty() ? "" : run.metrics.front();
  const bool tests =
      any([&](const TrialRecord& trial) { return !std::isnan(trial.figure("test_" + tested)); });

  std::vector<Html> header{"Trial", "Rank"};
  if (states) header.emplace_back("State");
  header.push_back(two_lines("validation", metric_name(run.metric)));
  if (spreads) header.emplace_back("± std");
  for (const std::string& name : others)
    header.push_back(two_lines("validation", metric_name(name)));
  if (tests) header.push_back(two_lines("test", metric_name(tested)));
  header.push_back(two_lines("best", "step"));
  for (const std::string& key : run.keys) {
    const std::size_t name = key.find('.') + 1;
    header.push_back(two_lines(escape(key.substr(0, name)), escape(key.substr(name))));
  }

  Html rows;
  for (std::size_t i = 0; i < std::min(run.trials.size(), kMostTrialRows); ++i) {
    const TrialRecord& trial = run.trials[i];
    std::vector<Html> cells{escape(trial.id), std::isnan(trial.mean) ? "–" : whole(i + 1)};
    if (states) cells.push_back(state_cell(trial.state));
    cells.push_back(metric_value(run.metric, trial.mean));
    if (spreads) cells.push_back(metric_spread(run.metric, trial.deviation, trial.mean));
    for (const std::string& name : others)
      cells.push_back(metric_value(name, trial.figure("valid_" + name)));
    if (tests) cells.push_back(metric_value(tested, trial.figure("test_" + tested)));
    cells.push_back(whole(trial.best_step));
    for (const std::string& cell : trial.settings) cells.push_back(setting_value(cell));
    rows += table_row(cells);
  }

  Html remark =
      fmt::format("{}, ranked by validation {}.", count_states(run), metric_name(run.metric));
  if (spreads) {
    remark +=
        " That is the mean of a trial’s members at its best step; the other figures are means with "
        "each member at its own.";
  }
  if (any([](const TrialRecord& trial) { return trial.state == "pruned"; }))
    remark += " A pruned trial was stopped early, and has its best score until then.";
  if (run.trials.size() > kMostTrialRows)
    remark += fmt::format(" These are the best {}; <code>trials.csv</code> has all.",
                          whole(kMostTrialRows));
  return note(remark) + table(header, rows, "sortable") +
         (run.trials.size() > 30 ? "<p class=\"note on-paper\">Only the first 30 are printed.</p>\n"
                                 : "");
}

}  // namespace covey::io::report
