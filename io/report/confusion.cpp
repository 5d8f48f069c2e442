// A classifier's confusion matrix: counts for a few classes, and a map for many.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "io/report/sections.h"

namespace covey::io::report {
namespace {

constexpr std::size_t kMostClassesWithCounts = 20;
constexpr std::size_t kListedMistakes = 8;
constexpr std::size_t kLongestClassLabel = 14;
constexpr int kShades = 10;

std::vector<double> rows_by_class(const Findings& findings) {
  std::vector<double> totals(findings.classes.size());
  for (const Confusion& cell : findings.confusion)
    totals[cell.truth] += static_cast<double>(cell.rows);
  return totals;
}

/// From 1 to kShades. The root lets rare mistakes show beside the diagonal.
int shade_of(const Confusion& cell, const std::vector<double>& totals) {
  return static_cast<int>(
      std::ceil(kShades * std::sqrt(static_cast<double>(cell.rows) / totals[cell.truth])));
}

Html counts_svg(const Findings& findings, const std::vector<double>& totals) {
  const std::size_t count = findings.classes.size();
  const std::size_t side = count <= 4 ? 56 : 32;
  std::size_t longest = 0;
  for (const std::string& name : findings.classes) longest = std::max(longest, name.size());
  const std::size_t margin = 28 + 7 * std::min(longest, kLongestClassLabel + 1);
  const std::size_t size = count * side;

  Html marks;
  for (std::size_t i = 0; i < count; ++i) {
    const Html label = escape_short(findings.classes[i], kLongestClassLabel);
    marks +=
        fmt::format(R"svg(<text class="end" x="-6" y="{0}">{1}</text>)svg"
                    R"svg(<text class="start" transform="rotate(-90)" x="6" y="{0}">{1}</text>)svg"
                    "\n",
                    i * side + side / 2 + 4, label);
  }
  for (const Confusion& cell : findings.confusion) {
    const int shade = shade_of(cell, totals);
    marks +=
        fmt::format(R"(<g><title>{} as {}: {}</title><rect x="{}" y="{}" width="{}" height="{}" )"
                    R"(fill-opacity="{}"/><text class="{}" x="{}" y="{}">{}</text></g>)"
                    "\n",
                    escape(findings.classes[cell.truth]), escape(findings.classes[cell.predicted]),
                    percent(static_cast<double>(cell.rows) / totals[cell.truth]),
                    cell.predicted * side, cell.truth * side, side - 1, side - 1,
                    shade * shade / 100.0 + (shade < 5 ? 0.03 : 0), shade > 8 ? "on-dark" : "count",
                    cell.predicted * side + side / 2, cell.truth * side + side / 2 + 4, cell.rows);
  }
  return fmt::format(
      R"svg(<svg class="chart matrix" viewBox="-{0} -{0} {1} {1}" style="max-width:{2}px" role="img" )svg"
      R"svg(aria-label="Confusion matrix"><text x="{3}" y="-{4}">predicted</text>)svg"
      R"svg(<text transform="rotate(-90)" x="-{3}" y="-{4}">true</text>)svg"
      "\n{5}</svg>\n",
      margin, margin + size, (margin + size) * 5 / 4, size / 2, margin - 12, marks);
}

/// A path for each shade, so that ten thousand cells are ten elements.
Html map_svg(const Findings& findings, const std::vector<double>& totals) {
  std::map<int, std::string> paths;
  for (const Confusion& cell : findings.confusion)
    paths[shade_of(cell, totals)] += fmt::format("M{} {}h1v1h-1z", cell.predicted, cell.truth);
  Html marks;
  for (const auto& [shade, path] : paths)
    marks += fmt::format("<path fill-opacity=\"{}\" d=\"{}\"/>\n", shade / double{kShades}, path);
  return fmt::format(R"(<svg class="map" viewBox="0 0 {0} {0}" role="img" )"
                     R"(aria-label="Confusion matrix">{1}</svg>)",
                     findings.classes.size(), marks) +
         note(fmt::format(
             "True classes run down and predicted ones across, all {} in the model’s order. A "
             "stronger cell holds more of its row.",
             whole(findings.classes.size())));
}

Html mistakes_of(const Findings& findings, const std::vector<double>& totals) {
  std::vector<Confusion> mistakes = findings.confusion;
  std::erase_if(mistakes, [](const Confusion& cell) { return cell.truth == cell.predicted; });
  if (mistakes.empty()) return note("There are none.");
  std::ranges::stable_sort(mistakes, std::greater(), &Confusion::rows);
  mistakes.resize(std::min(mistakes.size(), kListedMistakes));
  Html rows;
  for (const auto& [truth, predicted, count] : mistakes) {
    rows += table_row({escape(findings.classes[truth]), escape(findings.classes[predicted]),
                       whole(count), percent(static_cast<double>(count) / totals[truth])});
  }
  return table({"True", "Predicted", "Rows", "Of the class"}, rows, "mistakes");
}

Html weakest_of(const Findings& findings, const std::vector<double>& totals) {
  constexpr std::size_t kListedClasses = 5;
  std::vector<double> recalls(totals.size());
  for (const auto& [truth, predicted, count] : findings.confusion) {
    if (truth == predicted) recalls[truth] = static_cast<double>(count) / totals[truth];
  }
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (totals[i] > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return recalls[i]; });
  order.resize(std::min(order.size(), kListedClasses));
  Html rows;
  for (const std::size_t i : order)
    rows += table_row({escape(findings.classes[i]), whole(totals[i]), percent(recalls[i])});
  return table({"Class", "Rows", "Right"}, rows, "classes");
}

}  // namespace

Html confusion_cards(const Findings& findings) {
  if (findings.confusion.empty()) return "";
  const std::vector<double> totals = rows_by_class(findings);
  Html matrix = card("Confusion matrix", findings.classes.size() <= kMostClassesWithCounts
                                             ? counts_svg(findings, totals)
                                             : map_svg(findings, totals));
  if (findings.classes.size() <= 2) return matrix;
  return matrix +
         card("Commonest mistakes", mistakes_of(findings, totals) + "<h3>Hardest classes</h3>\n" +
                                        weakest_of(findings, totals));
}

}  // namespace covey::io::report
