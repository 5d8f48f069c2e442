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

bool is_hidden(std::string_view name) {
  constexpr auto kLitter =
      std::to_array<std::string_view>({"thumbs.db", "desktop.ini", "__macosx", "lost+found"});
  return name.starts_with('.') || std::ranges::any_of(kLitter, [name](std::string_view litter) {
           return name.size() == litter.size() && lower_case(name) == litter;
         });
}

std::string_view split_named(std::string_view word) {
  const std::string name = lower_case(word);
  if (name == "train" || name == "training") return "train";
  if (name == "valid" || name == "val" || name == "validation") return "valid";
  if (name == "test" || name == "testing") return "test";
  return "";
}

fs::file_status data_status(const fs::path& path, std::string_view split) {
  if (path.empty()) throw InputError(fmt::format("the path of the {} data is empty", split));
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) fail_missing(path);
  if (error) throw_file_error(path, "read", error.value());
  return status;
}

std::vector<fs::path> data_files(std::span<const fs::path> paths, std::string_view split) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    if (fs::is_directory(data_status(path, split))) {
      std::ranges::move(folder_files(path, split), std::back_inserter(files));
    } else {
      files.push_back(path);
    }
  }
  return files;
}

}  // namespace covey::io
