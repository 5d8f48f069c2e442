// The page's head, its heading and its order.
#include "io/report/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "io/report/sections.h"

namespace covey::io::report {
namespace {

/// Whatever gets into the page, the browser is to fetch nothing and send nothing.
constexpr std::string_view kPolicy =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'";

/// Such as "deepbind on peaks.fa".
Html title_of(const RunRecord& run) {
  const Value model = run.setting("model.name");
  Html name = escape(model.is_text() ? model.text() : run.text("model"));
  const Value data = run.setting("data.train");
  const Value::List paths = data.is_list() ? data.list() : Value::List{data};
  if (paths.empty() || !paths.front().is_text()) return name;
  std::filesystem::path path = paths.front().text();
  if (!path.has_filename()) path = path.parent_path();
  // Many sets have a folder called that.
  if (path.filename() == "train")
    path = path.parent_path().filename() / "train";
  else
    path = path.filename();
  return fmt::format("{} <span>on {}{}</span>", name, escape(path.string()),
                     paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
}

Html without_tags(const Html& html) {
  Html text;
  bool in_tag = false;
  for (const char letter : html) {
    if (!in_tag && letter != '<') text += letter;
    in_tag = letter == '<' || (in_tag && letter != '>');
  }
  return text;
}

Html size_of(const RunRecord& run) {
  if (run.trials.empty()) return "";
  std::size_t members = run.refits.size();
  for (const TrialRecord& trial : run.trials) members += trial.members.size();
  Html text = counted(run.trials.size(), "trial") + " · " + counted(members, "member");
  if (!run.refits.empty()) text += ", with " + counted(run.refits.size(), "refit");
  if (const double seconds = run.number("seconds.total"); !std::isnan(seconds))
    text += " · " + duration(seconds) + " on " + escape(run.text("device"));
  return text;
}

Html state_banner(const RunRecord& run) {
  if (run.is_complete()) return "";
  std::size_t members = 0;
  std::size_t ended = 0;
  for (const TrialRecord& trial : run.trials) {
    for (const MemberRecord& member : trial.members) {
      ++members;
      ended += member.state != "pending" && member.state != "running" && member.state != "failed";
    }
  }
  const Html what = run.state == "running"       ? "This run is still going."
                    : run.state == "interrupted" ? "This run was interrupted."
                    : run.state == "failed"      ? "This run failed."
                                                 : "This run stopped before its end.";
  Html text = "<strong>" + what + "</strong>";
  if (const std::string error = run.text("error"); !error.empty()) text += " " + code(error);
  if (members > 0) {
    text += fmt::format(" {} of the search’s {} had ended when this page was written.",
                        whole(ended), counted(members, "member"));
  }
  if (run.leader() != nullptr) text += " The ranking is not final, and nothing has been tested.";
  return fmt::format("<p class=\"banner{}\">{}</p>\n", run.state == "failed" ? " bad" : "", text);
}

Html spec_part(const RunRecord& run) {
  Html lines;
  for (std::string_view rest = run.spec_text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    lines += escape(line) + "\n";
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return "<details><summary><code>spec.toml</code>, which repeats this run</summary>\n<pre>" +
         lines + "</pre></details>\n";
}

}  // namespace

std::string format_page(const RunRecord& run, std::string_view program) {
  struct Part {
    std::string_view id;
    std::string_view title;
    Html body;
  };
  const std::array parts{Part{"findings", "What it learned", findings_part(run)},
                         Part{"trials", "Trials", trials_part(run)},
                         Part{"curves", "Learning curves", curves_part(run)},
                         Part{"effects", "Hyperparameters", effects_part(run)},
                         Part{"time", "Where the time went", time_part(run)},
                         Part{"spec", "Spec", spec_part(run)}};
  Html links;
  Html sections;
  for (const auto& [id, title, body] : parts) {
    if (!body.empty()) links += fmt::format("<a href=\"#{}\">{}</a>\n", id, title);
    sections += section(id, title, body);
  }
  const Html title = title_of(run);
  const Html origin =
      run.text("id").empty()
          ? "covey"
          : fmt::format("Run {} · covey {}", escape(run.text("id")), escape(run.text("version")));
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<link rel="icon" href="data:,">
<style>{}</style>
</head>
<body>
<header>
<h1>{}</h1>
<p>{}</p>
<nav>
{}</nav>
</header>
<main>
{}{}{}</main>
<footer>{}</footer>
<script>{}</script>
</body>
</html>
)",
                     kPolicy, without_tags(title), style_sheet(), title, size_of(run), links,
                     state_banner(run), answer_part(run, program), sections, origin,
                     sorting_script());
}

}  // namespace covey::io::report
