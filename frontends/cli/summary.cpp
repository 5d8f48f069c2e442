// Writes the closing summary of a run.
#include "frontends/cli/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>

#include "frontends/cli/text.h"

namespace covey::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kRunnersUp = 3;

/// Such as "0.2841 +/- 0.0042".
std::string format_score(const TrialResult& trial) {
  if (std::isnan(trial.deviation)) return format_metric(trial.mean);
  return fmt::format("{} +/- {}", format_metric(trial.mean), format_metric(trial.deviation));
}

/// The first few trials side by side, so that what sets the winner apart can be read along a row.
std::string compare_trials(const std::vector<TrialResult>& trials, const std::string& metric) {
  std::vector<Row> rows = {{""}, {"validation " + metric}, {"best step"}};
  for (const TrialResult& trial : trials) {
    rows[0].push_back(trial.id);
    rows[1].push_back(format_metric(trial.mean));
    rows[2].push_back(format_integer(trial.best_step));
  }
  for (const auto& [key, winning_value] : trials.front().settings) {
    Row& row = rows.emplace_back(Row{key});
    for (const TrialResult& trial : trials) {
      const auto found = trial.settings.find(key);
      row.push_back(found != trial.settings.end() ? format_setting(found->second) : "");
    }
  }
  return format_table(rows);
}

std::string describe_ranking(const Console& console, const RunSummary& run) {
  std::vector<TrialResult> leaders;
  for (const TrialResult& trial : run.trials) {
    if (trial.state == State::complete && leaders.size() <= kRunnersUp) leaders.push_back(trial);
  }
  // When every trial lost a member, the best of them still won.
  if (leaders.empty()) leaders.push_back(run.trials.at(0));

  const TrialResult& winner = leaders.front();
  const std::string headline = run.trials.size() == 1
                                   ? "Trial " + winner.id
                                   : fmt::format("Trial {} is the best of {}", winner.id,
                                                 format_integer(std::ssize(run.trials)));
  const std::string ranking =
      fmt::format("{}\n  validation {} {} over {}, at step {}\n", console.bold(headline),
                  run.metric, format_score(winner), format_count(winner.members, "member"),
                  format_integer(winner.best_step));
  const std::string details =
      leaders.size() > 1 ? compare_trials(leaders, run.metric) : format_settings(winner.settings);
  return details.empty() ? ranking : ranking + "\n" + details;
}

std::string describe_test(const Console& console, const RunSummary& run) {
  if (!run.best_test) return "";
  const std::vector<std::string> names = metric_names(run.best_test->metrics);
  std::vector<Row> rows = {{""}};
  rows[0].insert(rows[0].end(), names.begin(), names.end());
  const auto add = [&](const std::string& file, const Evaluation& evaluation) {
    Row& row = rows.emplace_back(Row{file});
    for (const std::string& name : names) row.push_back(format_metric(evaluation.metrics.at(name)));
  };
  add("best.covey", *run.best_test);
  if (run.ensemble_test) add("ensemble.covey", *run.ensemble_test);
  return fmt::format("\n{}\n{}",
                     console.bold("On " + format_count(run.best_test->rows, "test row")),
                     format_table(rows));
}

std::string describe_effort(const RunSummary& run) {
  std::string text =
      fmt::format("\nTrained {} in {}", format_count(std::ssize(run.members), "member"),
                  format_duration(run.seconds.total));
  if (run.seconds.train > 0) {
    text += fmt::format(", at {} samples/s", format_large(run.samples / run.seconds.train));
  }
  const auto diverged = std::ranges::count(run.members, State::diverged, &MemberResult::state);
  const auto failed = std::ranges::count(run.members, State::failed, &MemberResult::state);
  text += fmt::format("; {} diverged", diverged > 0 ? format_integer(diverged) : "none");
  if (failed > 0) text += fmt::format(" and {} failed", format_integer(failed));
  return text + ".\n";
}

/// The path from the current folder if it lies within it, and never in the shape of an option.
std::string path_argument(const fs::path& path) {
  const fs::path inside = path.lexically_relative(fs::current_path());
  const std::string text = (inside.empty() || *inside.begin() == ".." ? path : inside).string();
  return text.starts_with('-') ? "./" + text : text;
}

/// The paths that the run's frozen spec gives for a key.
std::vector<std::string> data_arguments(const Spec& spec, const fs::path& folder,
                                        std::string_view key) {
  const Value value = spec.get(key);
  if (value.empty()) return {};
  std::vector<std::string> paths;
  for (const Value& path : value.is_list() ? value.list() : Value::List{value}) {
    paths.push_back(path_argument(folder / path.text()));
  }
  return paths;
}

}  // namespace

std::string describe_results(const Program& program, const RunSummary& run) {
  return describe_ranking(program.console, run) + describe_test(program.console, run) +
         describe_effort(run);
}

std::string describe_next_steps(const Program& program, const RunSummary& run) {
  const std::string folder = path_argument(run.folder);
  const auto command = [&](const std::string& name, std::vector<std::string> words) {
    words.insert(words.begin(), {program.name, name, folder});
    return "  " + shell_command(words) + "\n";
  };
  const Spec spec = Spec::load(run.folder / "spec.toml");
  const std::vector<std::string> test = data_arguments(spec, run.folder, "data.test");

  std::string text = fmt::format("The run is in {}; trials.csv there ranks every trial.\n\n{}\n",
                                 folder, program.console.bold("Next"));
  text += command("predict", test.empty() ? data_arguments(spec, run.folder, "data.train") : test);
  if (!test.empty()) text += command("evaluate", test);
  return text + command("inspect", {});
}

}  // namespace covey::cli
