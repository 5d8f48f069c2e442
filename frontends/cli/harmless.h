// Keeps users' text from acting on a terminal, in a spreadsheet or as a path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace covey::cli {

/// Bytes that are not UTF-8 may be a file's name, which another program then needs as it is.
enum class StrayBytes : std::uint8_t { spelled, kept };

/// With control characters spelled out, as \x1B or \u009B, also those that reorder a line. Tabs and
/// line ends stay. JSON and TOML come through with their meaning.
std::string without_controls(std::string_view text, StrayBytes strays = StrayBytes::spelled);

/// The same for a name, whose tabs and line ends become spaces.
std::string on_one_line(std::string_view text, StrayBytes strays = StrayBytes::spelled);

/// A cell of CSV or TSV: on one line, quoted where it must be, and with an apostrophe before what a
/// spreadsheet would run as a formula. A number stays as it is.
std::string table_cell(std::string_view text, char delimiter);

/// A relative path that cannot leave its folder, for a file that is named after the text.
std::filesystem::path confined_path(std::string_view name);

}  // namespace covey::cli
