// Formats numbers, tables and shell commands.
#include "frontends/cli/text.h"

#include <covey/spec.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "frontends/cli/harmless.h"

namespace covey::cli {
namespace {

/// Three digits, followed by the unit of the right power of 1000.
std::string format_scaled(double number, const std::array<std::string_view, 5>& units) {
  std::size_t power = 0;
  for (; number >= 999.5 && power + 1 < units.size(); ++power) number /= 1000;
  int decimals = 0;
  if ((power > 0 || number != std::round(number)) && number < 99.95)
    decimals = number < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f}{}", number, decimals, units[power]);
}

std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  // The console would spell out a control character, and the command would then name another file.
  const bool is_shown_as_is = without_controls(word) == word;
  std::string quoted = "'";
  for (const char letter : word) {
    const auto byte = static_cast<unsigned char>(letter);
    if (!is_shown_as_is && letter != '\n' && (byte < ' ' || byte > '~')) {
      quoted += fmt::format(R"sh('"$(printf '\{:03o}')"')sh", byte);
    } else {
      quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
    }
  }
  return quoted + "'";
}

}  // namespace

std::string format_integer(std::int64_t number) {
  std::string text = std::to_string(number);
  const std::size_t sign = number < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string format_large(double number) { return format_scaled(number, {"", "k", "M", "G", "T"}); }

std::string format_bytes(std::int64_t bytes) {
  return format_scaled(static_cast<double>(bytes), {" B", " kB", " MB", " GB", " TB"});
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string format_metric(double value) {
  if (std::isnan(value)) return "n/a";
  // A regression's loss is in its targets' units, which may be of any size.
  const bool ordinary = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e5);
  return ordinary ? fmt::format("{:.4f}", value) : fmt::format("{:.3e}", value);
}

std::string format_count(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_integer(count), noun, count == 1 ? "" : "s");
}

std::string format_setting(const Value& value) {
  constexpr std::ptrdiff_t kLongestList = 20;
  if (value.is_list() && std::ssize(value.list()) > kLongestList) {
    const Value::List first(value.list().begin(), value.list().begin() + kLongestList);
    return fmt::format("{} and {} more", to_string(first), std::ssize(value.list()) - kLongestList);
  }
  const bool real = value.is_number() && !value.is_integer();
  return real ? fmt::format("{:.3g}", value.real()) : to_string(value);
}

std::vector<std::string> metric_names(const Metrics& metrics) {
  std::vector<std::string> names;
  for (const auto& [name, value] : metrics) {
    names.insert(name == "loss" ? names.begin() : names.end(), name);
  }
  return names;
}

std::string format_table(std::vector<Row> rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    for (std::string& cell : row) cell = on_one_line(cell);
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line(indent);
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:<{}}", row[column], widths[column] + 2);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string format_list(const std::vector<std::string>& items) {
  constexpr std::size_t kColumns = 80;
  std::string text;
  std::string line;
  for (const std::string& item : items) {
    if (!line.empty()) line += ",";
    if (!line.empty() && line.size() + item.size() + 2 > kColumns) {
      text += std::exchange(line, "") + "\n";
    }
    line += (line.empty() ? "  " : " ") + item;
  }
  return text + line + "\n";
}

std::string format_settings(const Settings& settings) {
  std::vector<Row> rows;
  for (const auto& [key, value] : settings) rows.push_back({key, format_setting(value)});
  return format_table(rows);
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

}  // namespace covey::cli
