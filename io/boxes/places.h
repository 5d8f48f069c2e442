// Finds a labelled set's folders and pictures, however they are spelled and wherever it was made.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/boxes/labels.h"
#include "io/sets/sets.h"

namespace covey::io {

/// These two also see through "." and a closing slash.
std::filesystem::path folder_above(const std::filesystem::path& path);
std::string own_name(const std::filesystem::path& path);

/// Whether the name, in any letter case, is a usual one for a folder of pictures, or of labels.
bool names_pictures_folder(std::string_view name);
bool names_labels_folder(std::string_view name);

/// The split that a word of the name gives, as in "instances_val2017.json"; or "".
std::string_view split_in_name(std::string_view name);

/// What is right in a folder, in order. One that may not be listed seems empty.
struct FolderEntries {
  explicit FolderEntries(const std::filesystem::path& folder);

  /// `name` is in lower case, and matches in any.
  std::optional<std::filesystem::path> file(std::string_view name) const;
  std::optional<std::filesystem::path> subfolder(std::string_view name) const;
  std::vector<std::filesystem::path> files_ending(std::string_view ending) const;
  std::optional<std::filesystem::path> pictures_folder() const;

  std::vector<std::filesystem::path> files{};  ///< Pictures aside.
  std::vector<std::filesystem::path> folders{};
  bool has_pictures = false;
};

/// Of the files or folders in `place`, the one whose name gives the split; or the only one, if no
/// name gives any. Anything else is an error.
std::filesystem::path choose_split(std::span<const std::filesystem::path> parts,
                                   const std::filesystem::path& place, std::string_view split);

/// The paths from `folder`, in order, of the files in its tree that have that ending.
std::vector<std::string> files_below(const std::filesystem::path& folder, std::string_view ending);

/// A name less its ending, if that is a picture's or a label file's.
std::string_view without_ending(std::string_view name);

/// Sets each picture's `file` from its `name`, which may lack its ending; or leaves it empty. It
/// looks beside the file of `labels`, in the usual folders near it, and by the end of a path that
/// is another machine's.
void find_named_pictures(std::vector<LabelledPicture>& pictures,
                         const std::filesystem::path& labels, const Services& services);

}  // namespace covey::io
