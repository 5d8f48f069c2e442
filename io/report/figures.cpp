// The figures that depend on the task.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "io/report/chart.h"
#include "io/report/sections.h"

namespace covey::io::report {
namespace {

constexpr double kSquareChartHeight = 300;
constexpr int kBoxColours = 8;
/// With more boxes than this, their labels would hide the picture.
constexpr std::size_t kMostLabelledBoxes = 6;

Html roc_card(const Findings& findings) {
  if (findings.roc.empty()) return "";
  Chart chart(linear_axis(0, 1, "false positive rate"), linear_axis(0, 1, "true positive rate"),
              kSquareChartHeight);
  chart.line(std::array{Point{0, 0}, Point{1, 1}}, "guide", "Chance");
  chart.line(findings.roc, "c0");
  return card("ROC curve", chart.svg(), "square");
}

Html scatter_card(const Findings& findings) {
  if (findings.scatter.empty()) return "";
  double low = findings.scatter.front()[0];
  double high = low;
  for (const auto& [target, prediction] : findings.scatter) {
    low = std::min({low, target, prediction});
    high = std::max({high, target, prediction});
  }
  Chart chart(linear_axis(low, high, "measured"), linear_axis(low, high, "predicted"),
              kSquareChartHeight);
  chart.line(std::array{Point{low, low}, Point{high, high}}, "guide", "A perfect prediction");
  chart.dots(findings.scatter, "done");
  return card("Predicted against measured", chart.svg(), "square");
}

Html denoised_cards(const Findings& findings) {
  Html all;
  for (const Denoised& each : findings.denoised) {
    const auto picture = [](const std::string& url, std::string_view name, const Html& psnr) {
      return fmt::format(
          "<figure><img src=\"{0}\" alt=\"{1}\"><figcaption>{1} "
          "<span>{2}</span></figcaption></figure>\n",
          escape(url), name, psnr);
    };
    all += card(escape(each.name),
                "<div class=\"triple\">\n" +
                    picture(each.noisy, "Noisy", metric_value("psnr", each.noisy_psnr)) +
                    picture(each.denoised, "Denoised", metric_value("psnr", each.denoised_psnr)) +
                    picture(each.clean, "Clean", "") + "</div>\n");
  }
  return cards(all, "pair");
}

Html boxes_svg(const Detected& each, const std::vector<std::string>& classes) {
  const auto rectangle = [&](const Box& box, std::string_view style, const Html& hint) {
    return fmt::format(
        R"(<rect class="{} c{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">)"
        "<title>{}{}</title></rect>\n",
        style, box.label % kBoxColours, box.left, box.top, std::max(box.width(), 0.0F),
        std::max(box.height(), 0.0F), escape(classes[box.label]), hint);
  };
  Html marks;
  for (const Box& box : each.truth) marks += rectangle(box, "truth", ", as labelled");
  for (const Box& box : each.found)
    marks += rectangle(box, "found", fmt::format(" {:.2f}", box.score));
  const float letter = static_cast<float>(each.width) / 28;
  for (const Box& box :
       std::span(each.found).first(std::min(each.found.size(), kMostLabelledBoxes))) {
    const bool at_right = box.left > 0.7F * static_cast<float>(each.width);
    marks += fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{} {:.2f}</text>)",
                         at_right ? "end" : "start",
                         at_right ? box.right - letter / 4 : box.left + letter / 4,
                         box.top + letter, escape_short(classes[box.label], 16), box.score);
  }
  return fmt::format(
      R"(<svg class="boxes" viewBox="0 0 {0} {1}" font-size="{2:.1f}" role="img" aria-label="{3}">)"
      R"(<image width="{0}" height="{1}" preserveAspectRatio="none" href="{4}"/>)"
      "\n{5}</svg>\n",
      std::max<std::int64_t>(each.width, 1), std::max<std::int64_t>(each.height, 1), letter,
      escape(each.name), escape(each.picture), marks);
}

Html detected_cards(const Findings& findings) {
  if (findings.detected.empty()) return "";
  Html all;
  std::set<int> labels;
  for (const Detected& each : findings.detected) {
    for (const Box& box : each.found) labels.insert(box.label);
    for (const Box& box : each.truth) labels.insert(box.label);
    all +=
        card(escape(each.name),
             boxes_svg(each, findings.classes) +
                 note(fmt::format("{} found, {} labelled", each.found.size(), each.truth.size())));
  }
  Html items =
      legend_item("ink", R"(<label>found <input type="checkbox" id="found" checked></label>)") +
      legend_item("ink dashed",
                  R"(<label>labelled <input type="checkbox" id="truth" checked></label>)");
  for (const int label : labels)
    items +=
        legend_item(fmt::format("round c{}", label % kBoxColours), escape(findings.classes[label]));
  return legend(items) + cards(all, "wide");
}

/// Which network and which rows the figures are of.
Html describe_sample(const Findings& findings) {
  const bool tested = findings.split == "test";
  const bool pictures = !findings.denoised.empty() || !findings.detected.empty();
  const Html all = counted(findings.total, fmt::format("{} {}", tested ? "test" : "validation",
                                                       pictures ? "picture" : "row"));
  const bool some = findings.rows < findings.total;
  Html text = fmt::format("This is {}{} on {}{} {}{}.", tested ? "" : "member ",
                          code(findings.model), some ? whole(findings.rows) + " of " : "",
                          tested ? "the" : "its", all, some ? ", drawn at random" : "");
  if (!tested) text += " It did not train on them, but was chosen by them.";
  if (!tested && findings.shuffles) text += " The negatives are shuffles of the positives.";
  if (!findings.denoised.empty())
    text += " Of a large picture, only the middle is shown and scored.";
  return note(text);
}

}  // namespace

Html findings_part(const RunRecord& run) {
  if (!run.findings_problem.empty()) return note(escape(run.findings_problem) + ".");
  if (!run.findings) return "";
  const Findings& findings = *run.findings;
  Html charts;
  if (!findings.motifs.empty()) {
    charts += card("Motifs, from the training sequences that activate them (bits)",
                   logo_list(findings), "motifs");
  }
  charts += roc_card(findings) + scatter_card(findings);
  if (findings.motifs.empty()) charts += confusion_cards(findings);
  return cards(charts, findings.motifs.empty() ? "pair" : "lopsided") + denoised_cards(findings) +
         detected_cards(findings) + describe_sample(findings);
}

}  // namespace covey::io::report
