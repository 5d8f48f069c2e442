// A run's results as one page that works offline.
#pragma once

#include <filesystem>
#include <string_view>

namespace covey {

/// Writes report.html in a run folder, from that folder's files alone, and returns its path. A run
/// does this when it ends; it may also be done while one is going. The commands on the page call
/// `program`. Throws InputError if the folder holds no run, or a table in it is damaged.
std::filesystem::path write_report(const std::filesystem::path& folder,
                                   std::string_view program = "covey");

}  // namespace covey
