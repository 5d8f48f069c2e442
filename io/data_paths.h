// Turns the paths that a user gives for data into the files to read.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace covey::io {

/// Whether a name opens with a dot, or is what an operating system leaves in folders.
bool is_hidden(std::string_view name);

/// The split that a word such as "Training" or "val" stands for: "train", "valid", "test" or "".
std::string_view split_named(std::string_view word);

/// What is at a data path, with links followed. An empty or missing path is an error.
std::filesystem::file_status data_status(const std::filesystem::path& path, std::string_view split);

/// A file stands for itself. A folder stands for its files in name order, hidden ones aside; if it
/// has a subfolder for `split` ("train", "valid" or "test"), for the files of that one. A missing
/// path, a folder with no files, and a folder that has other splits but not this one are errors.
std::vector<std::filesystem::path> data_files(std::span<const std::filesystem::path> paths,
                                              std::string_view split);

}  // namespace covey::io
