// Turns the paths that a user gives for data into the files to read.
#include "io/data_paths.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "io/descriptor.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

struct Contents {
  std::vector<fs::path> files;
  std::vector<fs::path> folders;
};

/// In name order.
Contents list(const fs::path& folder) {
  Contents contents;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (is_hidden(entry->path().filename().native())) continue;
    std::error_code ignored;  // A broken link counts as a file, so that reading it says so.
    (entry->is_directory(ignored) ? contents.folders : contents.files).push_back(entry->path());
  }
  if (error) throw_file_error(folder, "list the folder", error.value());
  std::ranges::sort(contents.files);
  std::ranges::sort(contents.folders);
  return contents;
}

std::vector<fs::path> folder_files(fs::path folder, std::string_view split) {
  Contents contents = list(folder);
  std::vector<std::string> other_splits;
  for (const fs::path& subfolder : contents.folders) {
    const std::string_view named = split_named(subfolder.filename().native());
    if (named.empty()) continue;
    if (named == split) {
      folder = subfolder;
      other_splits.clear();
      contents = list(folder);
      break;
    }
    other_splits.push_back(subfolder.filename().string() + "/");
  }
  if (!other_splits.empty()) {
    throw InputError(fmt::format("{}: the folder has {} but no {}/; name the files to read",
                                 folder.string(), listing(other_splits, "and"), split));
  }
  if (contents.files.empty()) {
    throw InputError(fmt::format("{}: the folder holds no files{}", folder.string(),
                                 contents.folders.empty() ? "" : ", only other folders"));
  }
  return contents.files;
}

[[noreturn]] void fail_missing(const fs::path& path) {
  std::vector<std::string> neighbours;
  std::error_code error;
  for (fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", error), end;
       !error && entry != end; entry.increment(error)) {
    // Most often the name lacks an ending such as ".gz", or has one too many.
    const fs::path name = entry->path().filename();
    if (name.stem() == path.filename() || name == path.stem()) neighbours.push_back(name.string());
  }
  throw InputError(fmt::format(
      "{}: no such file or folder{}", path.string(),
      neighbours.size() == 1 ? "; did you mean \"" + printable(neighbours[0]) + "\"?" : ""));
}

}  // namespace

std::string shown_path(const fs::path& path) {
  return is_standard_input(path) ? "standard input" : path.string();
}

fs::path home_of(const fs::path& file) {
  // These are regular files where the shell has redirected one.
  const bool is_descriptor = file == "/dev/stdin" || file.parent_path() == "/dev/fd";
  std::error_code ignored;
  return is_descriptor || !fs::is_regular_file(file, ignored) ? fs::path() : file.parent_path();
}

bool is_litter(std::string_view path) {
  constexpr auto kLitter = std::to_array<std::string_view>(
      {".ds_store", "thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "lost+found", "@eadir"});
  const std::string_view name = path.substr(path.find_last_of("/\\") + 1);  // npos + 1 is 0.
  return name.starts_with("._") || std::ranges::any_of(kLitter, [name](std::string_view litter) {
           return name.size() == litter.size() && lower_case(name) == litter;
         });
}

bool is_hidden(std::string_view name) { return name.starts_with('.') || is_litter(name); }

std::string_view split_named(std::string_view word) {
  const std::string name = lower_case(word);
  if (name == "train" || name == "training") return "train";
  if (name == "valid" || name == "val" || name == "validation") return "valid";
  if (name == "test" || name == "testing") return "test";
  return "";
}

fs::file_status data_status(const fs::path& path, std::string_view split) {
  if (path.empty()) throw InputError(fmt::format("the path of the {} data is empty", split));
  if (is_standard_input(path)) return fs::file_status(fs::file_type::fifo);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) fail_missing(path);
  if (error) throw_file_error(path, "read", error.value());
  return status;
}

std::vector<fs::path> without_litter(std::span<const fs::path> paths) {
  std::vector<fs::path> kept(paths.begin(), paths.end());
  std::erase_if(kept, [](const fs::path& path) { return is_litter(path.native()); });
  if (kept.empty()) kept.assign(paths.begin(), paths.end());
  return kept;
}

std::vector<fs::path> data_files(std::span<const fs::path> paths, std::string_view split) {
  std::vector<fs::path> files;
  for (const fs::path& path : without_litter(paths)) {
    if (fs::is_directory(data_status(path, split))) {
      std::ranges::move(folder_files(path, split), std::back_inserter(files));
    } else {
      files.push_back(path);
    }
  }
  return files;
}

}  // namespace covey::io
