// Numbers, tables and shell commands as people read them.
#pragma once

#include <covey/predictor.h>
#include <covey/value.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace covey::cli {

std::string format_integer(std::int64_t number);  ///< "20,000"
std::string format_large(double number);          ///< "3.90M"
std::string format_bytes(std::int64_t bytes);     ///< "12.4 MB"
std::string format_duration(double seconds);      ///< "4.2 s", "1 min 12 s", "2 h 5 min"
std::string format_metric(double value);          ///< "0.9528", or "n/a" for NaN

/// "1 member" or "96 members".
std::string format_count(std::int64_t count, std::string_view noun);

/// As TOML spells it, but with real numbers cut to three digits, and a long list to its start.
std::string format_setting(const Value& value);

/// The loss, then the others by name.
std::vector<std::string> metric_names(const Metrics& metrics);

using Row = std::vector<std::string>;

/// A line for each row, with its cells in columns.
std::string format_table(std::vector<Row> rows, std::string_view indent = "  ");

/// The items with commas between them, indented and wrapped to a narrow terminal.
std::string format_list(const std::vector<std::string>& items);

/// A row for each key and its value.
std::string format_settings(const Settings& settings);

/// A line that a POSIX shell splits into exactly these words.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace covey::cli
