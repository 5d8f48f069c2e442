// Sequence logos. The letters are outlines, so they fill their heights exactly, whatever the fonts.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/report/sections.h"

namespace covey::io::report {
namespace {

constexpr std::size_t kLogosInView = 3;
constexpr double kLetterWidth = 20;
constexpr double kHeightOfBit = 30;
constexpr double kLeastLetterHeight = 0.3;

/// Each fills a square of 100.
constexpr std::string_view kLetters = R"(<svg class="defs" aria-hidden="true"><defs>
<path id="A" d="M2 100 38 0h24l36 100H76l-8-24H32l-8 24zM38 58h24L50 21z" fill-rule="evenodd"/>
<path id="C" d="M96 25A50 50 0 1 0 96 75L78 65A29 32 0 1 1 78 35z"/>
<path id="G" d="M95 25A48 50 0 1 0 97 76V48H54v17h23A28 32 0 1 1 76 34z"/>
<path id="T" d="M3 0h94v18H61v82H39V18H3z"/>
<path id="U" d="M5 0h22v60a23 22 0 0 0 46 0V0h22v60a45 40 0 0 1-90 0z"/>
</defs></svg>
)";

Html logo_svg(const Logo& logo, std::string_view alphabet) {
  Html letters;
  std::string consensus;
  for (std::size_t position = 0; position < logo.columns.size(); ++position) {
    const std::array<double, 4>& column = logo.columns[position];
    double bits = 2;
    for (const double share : column) bits += share > 0 ? share * std::log2(share) : 0;
    std::array order{0, 1, 2, 3};
    std::ranges::stable_sort(order, {}, [&](int base) { return column[base]; });
    consensus += bits > 0.5 ? alphabet[order.back()] : 'n';
    double top = 2 * kHeightOfBit;
    for (const int base : order) {
      const double height = column[base] * bits * kHeightOfBit;
      if (!(height >= kLeastLetterHeight)) continue;
      top -= height;
      letters += fmt::format(
          R"svg(<use href="#{}" transform="matrix({} 0 0 {:.3f} {} {:.1f})"/>)svg", alphabet[base],
          kLetterWidth / 100, height / 100, kLetterWidth * static_cast<double>(position), top);
    }
  }
  const double width = kLetterWidth * static_cast<double>(logo.columns.size());
  return fmt::format(
      R"(<svg class="chart logo" viewBox="-14 -5 {0} 70" style="max-width:{4}px" role="img" )"
      R"(aria-label="{1}"><path class="frame" d="M-5 0h3v60h-3m0-30h3M0 60.5h{2}"/>)"
      R"(<text x="-10" y="4">2</text><text x="-10" y="63">0</text>{3}</svg>)",
      width + 14, consensus, width, letters, std::round(1.2 * (width + 14)));
}

}  // namespace

Html logo_list(const Findings& findings) {
  double total = 0;
  for (const Logo& logo : findings.motifs) total += std::abs(logo.importance);
  Html in_view;
  Html others;
  for (std::size_t i = 0; i < findings.motifs.size(); ++i) {
    const Logo& logo = findings.motifs[i];
    (i < kLogosInView ? in_view : others) += fmt::format(
        "<figure class=\"motif\"><figcaption><b>Motif {}{}</b> <span>{} of the effect, {}</span> "
        "<span>{}</span></figcaption>{}</figure>\n",
        i + 1, logo.importance < 0 ? " lowers the score" : "",
        percent(std::abs(logo.importance) / total), counted(logo.sites, "site"), escape(logo.name),
        logo_svg(logo, findings.rna ? "ACGU" : "ACGT"));
  }
  if (!others.empty()) {
    others = fmt::format("<details><summary>{} more</summary>\n{}</details>\n",
                         findings.motifs.size() - kLogosInView, others);
  }
  return Html(kLetters) + in_view + others;
}

}  // namespace covey::io::report
