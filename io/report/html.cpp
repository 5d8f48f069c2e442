// Escaping, numbers as people read them, and the page's recurring markup.
#include "io/report/html.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/report/files.h"
#include "io/text.h"

namespace covey::io::report {
namespace {

constexpr const char* kDash = "–";

/// "1e-07" as "1e-7".
std::string with_short_exponent(std::string number) {
  const std::size_t mark = number.find('e');
  if (mark == std::string::npos) return number;
  if (number[mark + 2] == '0') number.erase(mark + 2, 1);
  if (number[mark + 1] == '+') number.erase(mark + 1, 1);
  return number;
}

}  // namespace

Html escape(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr const char* kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  Html html;
  for (const char letter : printable(text)) {
    const std::size_t place = kSpecial.find(letter);
    if (place == std::string_view::npos) {
      html += letter;
    } else {
      html += kEntities[place];
    }
  }
  return html;
}

Html escape_short(std::string_view text, std::size_t most) {
  std::size_t end = 0;
  for (std::size_t i = 0; i < most && end < text.size(); ++i)
    end += std::max<std::size_t>(character_size(text.substr(end)), 1);
  return end + 1 >= text.size() ? escape(text) : escape(text.substr(0, end)) + "…";
}

Html code(std::string_view text) { return "<code>" + escape(text) + "</code>"; }

Html whole(double number) {
  if (!std::isfinite(number)) return kDash;
  std::string digits = fmt::format("{:.0f}", std::abs(number));
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, 1, ',');
  return number < 0 ? "-" + digits : digits;
}

Html counted(double number, std::string_view noun) {
  return fmt::format("{} {}{}", whole(number), noun, number == 1 ? "" : "s");
}

Html brief(double number) {
  if (!std::isfinite(number)) return kDash;
  if (std::abs(number) >= 999.5 && std::abs(number) < 1e7) return whole(number);
  return with_short_exponent(fmt::format("{:.3g}", number));
}

Html percent(double share) {
  return std::isfinite(share) ? fmt::format("{:.1f}%", 100 * share) : kDash;
}

Html duration(double seconds) {
  if (!std::isfinite(seconds)) return kDash;
  if (seconds < 59.95) return fmt::format("{:.{}f}&nbsp;s", seconds, seconds < 0.995 ? 2 : 1);
  const bool hours = seconds >= 3599.5;
  const double small = std::round(hours ? seconds / 60 : seconds);
  return fmt::format("{:.0f}&nbsp;{} {:.0f}&nbsp;{}", std::floor(small / 60), hours ? "h" : "min",
                     std::fmod(small, 60), hours ? "min" : "s");
}

Html metric_value(std::string_view metric, double value) {
  return metric_spread(metric, value, value);
}

Html metric_spread(std::string_view metric, double spread, double mean) {
  if (!std::isfinite(spread)) return kDash;
  if (metric == "psnr") return fmt::format("{:.2f}&nbsp;dB", spread);
  // A regression's loss is in its targets' units, which may be of any size.
  const bool ordinary = mean == 0 || (std::abs(mean) >= 0.01 && std::abs(mean) < 1e4);
  if (ordinary || metric != "loss") return fmt::format("{:.{}f}", spread, mean < 10 ? 4 : 2);
  return with_short_exponent(fmt::format("{:.3e}", spread));
}

Html metric_name(std::string_view metric) {
  if (metric == "auc") return "AUC";
  if (metric == "psnr") return "PSNR";
  if (metric == "map50") return "mAP50";
  if (metric == "pearson") return "Pearson r";
  if (metric == "spearman") return "Spearman ρ";
  return escape(metric);
}

Html setting_value(std::string_view cell) {
  const double number = number_in(cell);
  const bool real = std::isfinite(number) && cell.find_first_of(".e") != std::string_view::npos;
  return real ? brief(number) : escape(cell);
}

Html section(std::string_view id, std::string_view title, const Html& body) {
  if (body.empty()) return "";
  return fmt::format("<section id=\"{}\">\n<h2>{}</h2>\n{}</section>\n", id, title, body);
}

Html note(const Html& text) { return "<p class=\"note\">" + text + "</p>\n"; }

Html card(const Html& title, const Html& body, std::string_view style) {
  return fmt::format("<div class=\"card {}\">\n<h3>{}</h3>\n{}</div>\n", style, title, body);
}

Html cards(const Html& body, std::string_view style) {
  return body.empty() ? "" : fmt::format("<div class=\"cards {}\">\n{}</div>\n", style, body);
}

// The end tags of cells and rows are optional, and a thousand trials are a third smaller without.
Html table_row(const std::vector<Html>& cells) {
  Html row = "<tr>";
  for (std::size_t i = 0; i < cells.size(); ++i) row += (i == 0 ? "<th>" : "<td>") + cells[i];
  return row + "\n";
}

Html table(const std::vector<Html>& header, const Html& rows, std::string_view style) {
  Html head;
  for (const Html& cell : header) head += "<th scope=\"col\">" + cell;
  return fmt::format(
      "<div class=\"scroll\"><table class=\"{}\">\n{}<tbody>\n{}</tbody></table></div>\n", style,
      head.empty() ? "" : "<thead><tr>" + head + "</thead>\n", rows);
}

Html legend_item(std::string_view style, const Html& text) {
  return fmt::format("<li><i class=\"{}\"></i>{}", style, text);
}

Html legend(const Html& items) { return "<ul class=\"legend\">" + items + "</ul>\n"; }

}  // namespace covey::io::report
