// Turns the paths that a user gives for data into the files to read.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace covey::io {

inline bool is_standard_input(const std::filesystem::path& path) { return path.native() == "-"; }

/// For messages.
std::string shown_path(const std::filesystem::path& path);

/// Where the relative paths in a text file start: its folder, or for a pipe the working folder.
std::filesystem::path home_of(const std::filesystem::path& file);

/// Whether a path leads to what an operating system leaves in folders, as ._a.jpg and Thumbs.db do.
bool is_litter(std::string_view path);

/// Whether a name opens with a dot, or is litter.
bool is_hidden(std::string_view name);

/// The split that a word such as "Training" or "val" stands for: "train", "valid", "test" or "".
std::string_view split_named(std::string_view word);

/// What is at a data path, with links followed. An empty or missing path is an error. Standard
/// input counts as a pipe.
std::filesystem::file_status data_status(const std::filesystem::path& path, std::string_view split);

/// Less the litter that a pattern of the shell brings along, unless that is all there is.
std::vector<std::filesystem::path> without_litter(std::span<const std::filesystem::path> paths);

/// A file stands for itself. A folder stands for its files in name order, hidden ones aside; if it
/// has a subfolder for `split` ("train", "valid" or "test"), for the files of that one. A missing
/// path, a folder with no files, and a folder that has other splits but not this one are errors.
std::vector<std::filesystem::path> data_files(std::span<const std::filesystem::path> paths,
                                              std::string_view split);

}  // namespace covey::io
