// The top of the page: how good the model is, which settings made it, and how to use it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/report/sections.h"
#include "io/text.h"

namespace covey::io::report {
namespace {

Html tile(const Html& label, const Html& value, const Html& detail) {
  return fmt::format("<div class=\"tile\"><h3>{}</h3><b>{}</b><p>{}</p></div>\n", label, value,
                     detail);
}

Html test_tiles(const RunRecord& run) {
  const bool blended = !std::isnan(run.number("test.ensemble.rows"));
  const std::string prefix = blended ? "test.ensemble." : "test.best.";
  Html tiles;
  for (const std::string& metric : run.metrics) {
    const Html best = metric_value(metric, run.number("test.best." + metric));
    tiles += tile("Test " + metric_name(metric), metric_value(metric, run.number(prefix + metric)),
                  blended ? "ensemble; best member " + best : code("best.covey"));
  }
  return tiles;
}

Html validation_tile(const RunRecord& run, const TrialRecord& trial, const std::string& metric) {
  const bool ranks = metric == run.metric;
  Html detail = trial.count > 1 ? "mean of " + counted(trial.count, "member") : "1 member";
  if (ranks && !std::isnan(trial.deviation))
    detail = "± " + metric_spread(metric, trial.deviation, trial.mean) + " over " +
             counted(trial.count, "member");
  return tile("Validation " + metric_name(metric),
              metric_value(metric, ranks ? trial.mean : trial.figure("valid_" + metric)), detail);
}

Html figures_of(const RunRecord& run, const TrialRecord& leader) {
  const double rows = run.number("test.best.rows");
  const bool tested = run.is_complete() && !std::isnan(rows);
  Html tiles = tested ? test_tiles(run) : "";
  for (const std::string& metric : run.metrics) {
    if (!tested || metric == run.metric) tiles += validation_tile(run, leader, metric);
  }
  Html remark;
  if (tested) {
    remark = fmt::format("Tested on {}. No test figure chose the model.", counted(rows, "row"));
    if (run.findings && run.findings->shuffles)
      remark += " Half of those rows are shuffles of the others, made to serve as negatives.";
  } else if (run.is_complete()) {
    remark =
        "There was no test data. The validation data also chose the model, so these figures may "
        "be too good.";
  }
  return "<div class=\"tiles\">\n" + tiles + "</div>\n" + (remark.empty() ? "" : note(remark));
}

/// A line may break within a long value, but never within a number.
Html value_html(const Value& value) {
  constexpr std::size_t kLongestUnbroken = 12;
  Html html = setting_value(value.is_text() ? value.text() : format_value(value));
  return html.size() > kLongestUnbroken ? html : "<span>" + html + "</span>";
}

Html searched(const RunRecord& run, const std::string& key) {
  constexpr std::size_t kMostListed = 6;
  const auto entry = run.spec.find(key);
  if (entry == run.spec.end() || !entry->second.sampler) return "";
  const Sampler sampler = *entry->second.sampler;
  const Value::List& values = entry->second.value.list();
  if (sampler != Sampler::grid && sampler != Sampler::choice) {
    return fmt::format("{} to {}{}", value_html(values[0]), value_html(values[1]),
                       sampler == Sampler::log_uniform ? ", log" : "");
  }
  std::vector<Html> distinct;
  for (const Value& value : values) {
    if (value.is_list() || distinct.size() == kMostListed) return counted(values.size(), "value");
    if (std::ranges::count(distinct, value_html(value)) == 0) distinct.push_back(value_html(value));
  }
  return listing(distinct, "or");
}

/// Those that vary. If they are few, also the fixed ones that someone would ask about first.
Html best_settings(const RunRecord& run, const TrialRecord& leader) {
  constexpr std::size_t kFewKeys = 3;
  constexpr std::array<std::string_view, 5> kMain{"optimizer.name", "optimizer.lr", "train.batch",
                                                  "train.steps", "train.epochs"};
  Html rows;
  for (std::size_t i = 0; i < run.keys.size(); ++i) {
    rows += table_row({code(run.keys[i]), "<b>" + value_html(leader.settings[i]) + "</b>",
                       searched(run, run.keys[i])});
  }
  for (const auto& [key, entry] : run.spec) {
    const bool is_main =
        is_one_of(key, kMain) || (key.starts_with("model.") && key != "model.name");
    if (!is_main || entry.sampler || run.keys.size() > kFewKeys) continue;
    rows += table_row({code(key), value_html(entry.value), run.keys.empty() ? "" : "fixed"});
  }
  if (run.keys.empty())
    return card("Settings; the best step was " + whole(leader.best_step),
                table({}, rows, "settings"));
  return card(
      fmt::format("Best settings{}: trial {}, at step {}", run.is_complete() ? "" : " so far",
                  escape(leader.id), whole(leader.best_step)),
      table({"Key", "Value", "Searched"}, rows, "settings"));
}

/// As a shell takes it whole, and no program for an option.
std::string shell_path(const std::string& path) {
  const auto is_plain = [](char letter) {
    return is_letter(letter) || is_digit(letter) ||
           std::string_view("_-+=.,/:@%").find(letter) != std::string_view::npos;
  };
  std::string word = path.starts_with('-') ? "./" + path : path;
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

Html commands(const RunRecord& run, std::string_view program) {
  const auto command = [&](std::string_view purpose, std::string_view name, const Html& rest) {
    return fmt::format("<p>{}</p><pre>{} {} {}{}{}</pre>\n", purpose,
                       escape(shell_path(std::string(program))), name,
                       escape(shell_path(run.folder.string())), rest.empty() ? "" : " ", rest);
  };
  const auto has = [&](const char* metric) { return std::ranges::count(run.metrics, metric) > 0; };
  const TrialRecord* leader = run.leader();
  if (run.state == "running")
    return card("Follow the run", command("Bring this page up to date", "report", ""), "commands");
  if (!run.is_complete()) {
    if (leader == nullptr && run.state == "failed") return "";
    return card("Finish the run", command("Go on from its last checkpoint", "resume", ""),
                "commands");
  }

  Html body =
      has("map50")
          ? command("Find objects in new pictures", "predict",
                    "<var>PICTURES</var> <span>--out boxes.csv</span> <span>--draw drawn</span>")
      : has("psnr") ? command("Denoise new pictures", "predict",
                              "<var>PICTURES</var> <span>--out denoised</span>")
                    : command("Predict for new data", "predict", "<var>INPUT</var>");
  body += command("Judge it on other data", "evaluate", "<var>DATA</var>");
  if (run.findings && !run.findings->motifs.empty())
    body += command("Write its motifs for the MEME suite", "export", "motifs.meme");
  body += command("Take it to another runtime", "export", "model.onnx");
  body +=
      note(run.has_ensemble() ? "These use <code>ensemble.covey</code>. The best member alone is "
                                "<code>best.covey</code>."
                              : "These use <code>best.covey</code>.");
  return card("Use the model", body, "commands");
}

}  // namespace

Html answer_part(const RunRecord& run, std::string_view program) {
  const TrialRecord* leader = run.leader();
  if (leader == nullptr)
    return note("No trial has a score.") + cards(commands(run, program), "pair");
  return figures_of(run, *leader) +
         cards(best_settings(run, *leader) + commands(run, program), "pair");
}

}  // namespace covey::io::report
