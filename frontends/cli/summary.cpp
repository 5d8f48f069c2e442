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

/// A small sweep, such as one over depth, is shown whole; a larger one by its leaders.
constexpr std::size_t kSmallSweep = 6;
constexpr std::size_t kLeaders = 4;

std::string format_figure(std::string_view metric, double value) {
  return metric == "psnr" && !std::isnan(value) ? fmt::format("{:.2f} dB", value)
                                                : format_metric(value);
}

/// Such as "0.2841 +/- 0.0042".
std::string format_score(const TrialResult& trial, std::string_view metric) {
  std::string mean = format_figure(metric, trial.mean);
  if (std::isnan(trial.deviation)) return mean;
  return fmt::format("{} +/- {}", mean, format_metric(trial.deviation));
}

/// What else is known of a trial with one member, as labels and values. Several members have no
/// such figures in common, since each has its own best step.
std::vector<Row> figures_of(const RunSummary& run, const TrialResult& trial) {
  const auto member = std::ranges::find_if(
      run.members, [&](const MemberResult& each) { return each.id.starts_with(trial.id + ".f"); });
  if (trial.members != 1 || member == run.members.end()) return {};
  std::vector<Row> rows;
  for (const std::string& name : metric_names(member->valid)) {
    if (name == run.metric) continue;
    rows.push_back({"validation " + name, format_figure(name, member->valid.at(name))});
  }
  if (run.trials.size() == 1) return rows;
  for (const std::string& name : metric_names(member->test)) {
    rows.push_back({"test " + name, format_figure(name, member->test.at(name))});
  }
  rows.push_back({"samples/s of its pack", format_large(member->samples_per_second)});
  return rows;
}

/// The trials side by side, so that what sets the winner apart can be read along a row.
std::string compare_trials(const RunSummary& run, const std::vector<TrialResult>& trials) {
  std::vector<Row> rows;
  for (std::size_t column = 1; column <= trials.size(); ++column) {
    const auto put = [&](const std::string& label, const std::string& cell) {
      auto row = std::ranges::find_if(rows, [&](const Row& each) { return each[0] == label; });
      if (row == rows.end()) row = rows.insert(row, Row{label});
      row->resize(column);
      row->push_back(cell);
    };
    const TrialResult& trial = trials[column - 1];
    put("", trial.id);
    for (const auto& [key, value] : trial.settings) put(key, format_setting(value));
    put("best step", format_integer(trial.best_step));
    put("validation " + run.metric, format_figure(run.metric, trial.mean));
    for (const Row& figure : figures_of(run, trial)) put(figure[0], figure[1]);
  }
  return format_table(rows);
}

std::string describe_ranking(const Console& console, const RunSummary& run) {
  const std::size_t shown = run.trials.size() <= kSmallSweep ? kSmallSweep : kLeaders;
  std::vector<TrialResult> leaders;
  for (const TrialResult& trial : run.trials) {
    if (trial.state != State::diverged && leaders.size() < shown) leaders.push_back(trial);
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
                  run.metric, format_score(winner, run.metric),
                  format_count(winner.members, "member"), format_integer(winner.best_step));
  if (leaders.size() > 1) return ranking + "\n" + compare_trials(run, leaders);
  std::string text = ranking;
  for (const Row& figure : figures_of(run, winner))
    text += fmt::format("  {} {}\n", figure[0], figure[1]);
  return winner.settings.empty() ? text : text + "\n" + format_settings(winner.settings);
}

std::string describe_test(const Console& console, const RunSummary& run) {
  if (!run.best_test) return "";
  const std::vector<std::string> names = metric_names(run.best_test->metrics);
  std::vector<Row> rows = {{""}};
  rows[0].insert(rows[0].end(), names.begin(), names.end());
  const auto add = [&](const std::string& file, const Evaluation& evaluation) {
    Row& row = rows.emplace_back(Row{file});
    for (const std::string& name : names) {
      row.push_back(format_figure(name, evaluation.metrics.at(name)));
    }
  };
  add("best.covey", *run.best_test);
  if (run.ensemble_test) add("ensemble.covey", *run.ensemble_test);
  return fmt::format("\n{}\n{}",
                     console.bold("On " + format_count(run.best_test->rows, "test row")),
                     format_table(rows));
}

/// Where the time went, so that a pause has a name.
std::string describe_time(const Seconds& seconds) {
  const std::string of_loading =
      seconds.scan + seconds.decode > 0
          ? fmt::format("{} listing files, {} decoding them", format_duration(seconds.scan),
                        format_duration(seconds.decode))
          : "";
  return format_table({{"loading", format_duration(seconds.load), of_loading},
                       {"training", format_duration(seconds.train),
                        format_duration(seconds.data_wait) + " waiting for data"},
                       {"validating", format_duration(seconds.validate)},
                       {"saving", format_duration(seconds.checkpoint)}});
}

std::string describe_effort(const RunSummary& run) {
  std::string text =
      fmt::format("\nTrained {} in {}", format_count(std::ssize(run.members), "member"),
                  format_duration(run.seconds.total));
  if (run.seconds.train > 0) {
    text += fmt::format(", at {} samples/s", format_large(run.samples / run.seconds.train));
  }
  const auto diverged = std::ranges::count(run.members, State::diverged, &MemberResult::state);
  const auto pruned = std::ranges::count(run.members, State::pruned, &MemberResult::state);
  text += fmt::format("; {} diverged", diverged > 0 ? format_integer(diverged) : "none");
  if (pruned > 0) text += fmt::format(", and halving pruned {}", format_integer(pruned));
  return text + ".\n" + describe_time(run.seconds) + "\n";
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

std::string describe_resume(const Program& program, const fs::path& folder, std::int64_t pack) {
  std::vector<std::string> words{program.name, "resume", path_argument(folder)};
  if (program.context.device.starts_with("cuda"))
    words.insert(words.end(), {"--device", program.context.device});
  if (pack > 0) words.insert(words.end(), {"--pack", std::to_string(pack)});
  return "To go on from the last checkpoint:\n  " + shell_command(words);
}

std::string describe_next_steps(const Program& program, const Run& run) {
  const fs::path& place = run.summary().folder;
  const std::string folder = path_argument(place);
  const auto command = [&](const std::string& name, std::vector<std::string> words) {
    words.insert(words.begin(), {program.name, name, folder});
    return "  " + shell_command(words) + "\n";
  };
  const Spec spec = Spec::load(place / "spec.toml");
  const std::vector<std::string> test = data_arguments(spec, place, "data.test");

  std::string text = fmt::format("The run is in {}; open report.html there.\n\n{}\n", folder,
                                 program.console.bold("Next"));
  std::vector<std::string> inputs = test.empty() ? data_arguments(spec, place, "data.train") : test;
  if (run.best().detects())
    inputs.insert(inputs.end(), {"--out", path_argument(place / "boxes.csv"), "--draw",
                                 path_argument(place / "drawn")});
  if (run.best().denoises())
    inputs.insert(inputs.end(), {"--out", path_argument(place / "denoised")});
  text += command("predict", inputs);
  std::vector<std::string> judged = test;
  if (const auto targets = data_arguments(spec, place, "data.targets"); targets.size() == 1)
    judged.insert(judged.end(), {"--set", "data.targets=" + targets.front()});
  if (!test.empty()) text += command("evaluate", judged);
  return text + command("inspect", {});
}

}  // namespace covey::cli
