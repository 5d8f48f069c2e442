// Finds a labelled set's folders and pictures, however they are spelled and wherever it was made.
#include "io/boxes/places.h"

#include <covey/error.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "io/data_paths.h"
#include "io/sets/folders.h"
#include "io/sets/services.h"
#include "io/spellings.h"
#include "io/text.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

/// The likeliest first.
constexpr auto kPictureFolderNames =
    std::to_array<std::string_view>({"jpegimages", "images", "image", "imgs", "img", "pngimages"});
constexpr auto kLabelFolderNames = std::to_array<std::string_view>(
    {"annotations", "annotation", "annots", "xmls", "xml", "labels", "label"});

fs::path without_closing_slash(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

std::optional<fs::path> entry_named(std::span<const fs::path> entries, std::string_view name) {
  const auto found = std::ranges::find_if(entries, [&](const fs::path& entry) {
    return lower_case(entry.filename().native()) == name;
  });
  return found == entries.end() ? std::nullopt : std::optional(*found);
}

std::string listed_names(std::span<const fs::path> parts) {
  std::vector<std::string> names(parts.size());
  std::ranges::transform(parts, names.begin(), own_name);
  return printable(short_listing(names));
}

}  // namespace

fs::path folder_above(const fs::path& path) {
  return without_closing_slash((path.empty() ? "." : path) / "..");
}

std::string own_name(const fs::path& path) {
  std::error_code ignored;
  return without_closing_slash(fs::absolute(path, ignored)).filename();
}

bool names_pictures_folder(std::string_view name) {
  return is_one_of(lower_case(name), kPictureFolderNames);
}

bool names_labels_folder(std::string_view name) {
  return is_one_of(lower_case(name), kLabelFolderNames);
}

std::string_view split_in_name(std::string_view name) {
  while (!name.empty()) {
    const std::size_t size = std::ranges::find_if_not(name, is_letter) - name.begin();
    const std::string_view split = split_named(name.substr(0, size));
    if (!split.empty()) return split;
    name.remove_prefix(std::min(size + 1, name.size()));
  }
  return "";
}

FolderEntries::FolderEntries(const fs::path& folder) {
  if (access((folder / ".").c_str(), R_OK) != 0) return;
  visit_folder(folder, [&](std::string_view name, bool is_folder) {
    if (!is_folder && is_picture_name(name)) {
      has_pictures = true;
    } else {
      (is_folder ? folders : files).push_back(folder == "." ? fs::path(name) : folder / name);
    }
    return true;
  });
  std::ranges::sort(files);
  std::ranges::sort(folders);
}

std::optional<fs::path> FolderEntries::file(std::string_view name) const {
  return entry_named(files, name);
}

std::optional<fs::path> FolderEntries::subfolder(std::string_view name) const {
  return entry_named(folders, name);
}

std::vector<fs::path> FolderEntries::files_ending(std::string_view ending) const {
  std::vector<fs::path> found;
  for (const fs::path& one : files) {
    if (ending_of(one.filename().native()) == ending) found.push_back(one);
  }
  return found;
}

std::optional<fs::path> FolderEntries::pictures_folder() const {
  for (const std::string_view name : kPictureFolderNames) {
    if (std::optional<fs::path> found = subfolder(name)) return found;
  }
  return std::nullopt;
}

fs::path choose_split(std::span<const fs::path> parts, const fs::path& place,
                      std::string_view split) {
  const auto parts_for = [&](std::string_view wanted) {
    std::vector<fs::path> found;
    for (const fs::path& part : parts) {
      if (split_in_name(own_name(part)) == wanted) found.push_back(part);
    }
    return found;
  };
  // A folder that is named as a split is one, whichever flag it is given to.
  if (parts.size() == 1 && (split.empty() || !split_named(own_name(place)).empty())) {
    return parts[0];
  }
  const std::vector<fs::path> plain = parts_for("");
  std::vector<fs::path> chosen = parts_for(split);
  if (split.empty()) chosen.assign(parts.begin(), parts.end());
  if (chosen.empty() && (split == "train" || plain.size() == parts.size())) chosen = plain;
  if (chosen.size() == 1) return chosen[0];
  if (chosen.empty()) {
    throw InputError(fmt::format("{}: there is no {} split here, only {}; name the one to read",
                                 place.string(), split, listed_names(parts)));
  }
  throw InputError(fmt::format("{}: {} could each be meant; name the one to read", place.string(),
                               listed_names(chosen)));
}

std::vector<std::string> files_below(const fs::path& folder, std::string_view ending) {
  constexpr int kDeepest = 8;  // Links may loop.
  std::vector<std::string> found;
  std::vector<std::string> prefixes{""};
  while (!prefixes.empty()) {
    const std::string prefix = std::move(prefixes.back());
    prefixes.pop_back();
    visit_folder(folder / prefix, [&](std::string_view name, bool is_folder) {
      if (!is_folder && ending_of(name) == ending) found.push_back(prefix + std::string(name));
      if (is_folder && std::ranges::count(prefix, '/') < kDeepest) {
        prefixes.push_back(fmt::format("{}{}/", prefix, name));
      }
      return true;
    });
  }
  std::ranges::sort(found);
  return found;
}

std::string_view without_ending(std::string_view name) {
  const std::string ending = ending_of(name);
  const bool is_known = ending == ".xml" || ending == ".txt" || is_picture_name(name);
  return is_known ? name.substr(0, name.size() - ending.size()) : name;
}

namespace {

class PictureFinder {
 public:
  explicit PictureFinder(const fs::path& labels);

  /// Empty if there is no such picture.
  fs::path find(std::string name) const;

 private:
  std::vector<fs::path> folders_;
  Spellings spellings_;
};

PictureFinder::PictureFinder(const fs::path& labels) {
  const fs::path home = home_of(labels).empty() ? fs::path(".") : folder_above(labels);
  std::string_view split = split_in_name(own_name(labels));
  if (split.empty()) split = split_in_name(own_name(home));
  // Splits may reuse names, so only this one's folders count, and they come first.
  const auto add_with_split = [&](const fs::path& folder) {
    for (const fs::path& below : FolderEntries(folder).folders) {
      if (split.empty() || split_in_name(own_name(below)) != split) continue;
      folders_.push_back(below);
      if (const auto inner = FolderEntries(below).pictures_folder()) folders_.push_back(*inner);
    }
    folders_.push_back(folder);
  };
  std::vector<fs::path> roots{home};
  if (names_labels_folder(own_name(home))) roots.push_back(folder_above(home));
  for (const fs::path& root : roots) {
    add_with_split(root);
    const FolderEntries entries(root);
    if (const auto pictures = entries.pictures_folder()) add_with_split(*pictures);
    if (const auto data = entries.subfolder("data")) add_with_split(*data);
    // A folder of any name will do if there is no other.
    std::vector<fs::path> others = entries.folders;
    std::erase_if(others, [](const fs::path& one) { return names_labels_folder(own_name(one)); });
    if (others.size() == 1 && (split.empty() || split_in_name(own_name(others[0])).empty())) {
      folders_.push_back(others[0]);
    }
  }
}

fs::path PictureFinder::find(std::string name) const {
  if (name.size() > PATH_MAX || name.find('\0') != std::string::npos) return {};
  std::ranges::replace(name, '\\', '/');
  std::vector<std::string> endings{""};
  if (!is_picture_name(name)) {
    endings = {"", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".JPG", ".JPEG", ".PNG"};
  }
  for (std::string rest = name; !rest.empty();) {
    for (const fs::path& folder : folders_) {
      for (const std::string& ending : endings) {
        const fs::path stored = spellings_.on_disk(folder, rest + ending);
        fs::path file = folder == "." ? stored : folder / stored;
        std::error_code ignored;
        if (fs::is_regular_file(file, ignored)) return file;
      }
    }
    rest.erase(0, std::min(rest.find('/'), rest.size() - 1) + 1);
  }
  // Darknet's lists start at the working folder.
  std::error_code ignored;
  const bool is_here = name.find('/') != std::string::npos && fs::is_regular_file(name, ignored);
  return is_here ? name : "";
}

}  // namespace

void find_named_pictures(std::vector<LabelledPicture>& pictures, const fs::path& labels,
                         const Services& services) {
  const PictureFinder finder(labels);
  for_pieces(services, "scan", std::ssize(pictures), [&](std::int64_t row, std::int64_t end) {
    for (; row < end; ++row) pictures[row].file = finder.find(pictures[row].name);
  });
}

}  // namespace covey::io
