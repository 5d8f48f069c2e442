// Lists folders quickly, and finds the pictures in a tree of them.
#include "io/sets/folders.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>
#include <memory>
#include <utility>

#include "io/data_paths.h"
#include "io/descriptor.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

using FolderIdentity = std::pair<dev_t, ino_t>;

FolderIdentity identity_of(const fs::path& folder) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) throw_file_error(folder, "list the folder", errno);
  return {status.st_dev, status.st_ino};
}

bool is_foreign_ending(std::string_view ending) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {".gif", ".webp", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm",
       ".pnm", ".tga",  ".psd",  ".exr",  ".svg",  ".ico", ".dcm", ".dng", ".cr2", ".nef", ".arw"});
  return is_one_of(ending, kEndings);
}

/// One folder of a tree, and what listing it found.
struct Branch {
  std::string prefix{};  ///< Its path from the root, with a closing slash; "" for the root.
  std::vector<FolderIdentity> above{};
  Pictures found{};
};

void list_branch(const fs::path& root, Branch& branch, const std::function<void()>& tick) {
  const fs::path folder = root / branch.prefix;
  const FolderIdentity identity = identity_of(folder);
  if (std::ranges::find(branch.above, identity) != branch.above.end()) return;
  branch.above.push_back(identity);

  // Most files end as the one before does, so an ending is judged once for a run of them.
  std::string ending;
  std::vector<std::string>* kept = nullptr;
  visit_folder(folder, [&](std::string_view name, bool is_folder) {
    if (!is_folder && ending_of(name) != ending) {
      ending = ending_of(name);
      kept = is_foreign_ending(ending) ? &branch.found.foreign : nullptr;
      if (has_image_extension(name)) kept = &branch.found.readable;
    }
    if (std::vector<std::string>* names = is_folder ? &branch.found.folders : kept) {
      std::string& path = names->emplace_back();
      path.reserve(branch.prefix.size() + name.size());
      path.append(branch.prefix).append(name);
    }
    if (tick) tick();
    return true;
  });
}

void move_names(std::vector<std::string>& from, std::vector<std::string>& to) {
  if (to.empty()) return to.swap(from);
  std::ranges::move(std::exchange(from, {}), std::back_inserter(to));
}

}  // namespace

void visit_folder(const fs::path& folder,
                  const std::function<bool(std::string_view name, bool is_folder)>& visit) {
  const auto close_stream = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream(opendir(folder.c_str()), close_stream);
  if (!stream) throw_file_error(folder, "list the folder", errno);
  while (true) {
    errno = 0;
    const dirent* const entry = readdir(stream.get());
    if (entry == nullptr && errno != 0) throw_file_error(folder, "list the folder", errno);
    if (entry == nullptr) return;
    if (is_hidden(entry->d_name)) continue;
    unsigned type = entry->d_type;
    if (type == DT_LNK || type == DT_UNKNOWN) {
      struct stat status{};
      const bool exists = fstatat(dirfd(stream.get()), entry->d_name, &status, 0) == 0;
      type = exists ? IFTODT(status.st_mode) : unsigned{DT_REG};
    }
    if ((type == DT_REG || type == DT_DIR) && !visit(entry->d_name, type == DT_DIR)) return;
  }
}

std::string ending_of(std::string_view name) {
  return lower_case(name.substr(std::min(name.rfind('.'), name.size())));
}

bool is_picture_name(std::string_view name) {
  return has_image_extension(name) || is_foreign_ending(ending_of(name));
}

Pictures find_pictures(const fs::path& root, const Services& services) {
  std::vector<Branch> level(1);
  std::error_code ignored;
  for (fs::path above = fs::canonical(root, ignored); above.has_relative_path();) {
    above = above.parent_path();
    level[0].above.push_back(identity_of(above));
  }

  Pictures all;
  std::int64_t seen = 0;
  list_branch(root, level[0], [&] {
    if (++seen % 4096 == 0) services.progress("scan", 0, seen);
  });
  all.folders = level[0].found.folders;
  while (!level.empty()) {
    std::vector<Branch> below;
    for (Branch& branch : level) {
      move_names(branch.found.readable, all.readable);
      move_names(branch.found.foreign, all.foreign);
      for (const std::string& folder : branch.found.folders) {
        below.push_back({.prefix = folder + '/', .above = branch.above});
      }
    }
    level = std::move(below);
    constexpr std::int64_t kRound = 64;
    seen = std::ssize(all.readable);
    for (std::int64_t first = 0; first < std::ssize(level); first += kRound) {
      const std::span round =
          std::span(level).subspan(first, std::min(kRound, std::ssize(level) - first));
      services.for_each(std::ssize(round),
                        [&](std::int64_t i) { list_branch(root, round[i], {}); });
      for (const Branch& branch : round) seen += std::ssize(branch.found.readable);
      if (seen > 0) services.progress("scan", 0, seen);
    }
  }
  for (auto* names : {&all.readable, &all.foreign, &all.folders}) std::ranges::sort(*names);
  return all;
}

bool holds_pictures(const fs::path& folder, int levels) {
  bool found = false;
  std::vector<std::string> folders;
  visit_folder(folder, [&](std::string_view name, bool is_folder) {
    if (is_folder) folders.emplace_back(name);
    found = !is_folder && is_picture_name(name);
    return !found;
  });
  return found || std::ranges::any_of(folders, [&](const std::string& name) {
           // Links may loop, so they use the levels up sooner.
           std::error_code ignored;
           const int left = levels - (fs::is_symlink(folder / name, ignored) ? 3 : 1);
           return left >= 0 && holds_pictures(folder / name, left);
         });
}

}  // namespace covey::io
