// Lists folders quickly, and finds the pictures in a tree of them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/sets/sets.h"

namespace covey::io {

/// Calls `visit` for each file and folder, in no fixed order, until it returns false. Links are
/// followed, and a broken one counts as a file. Hidden names, pipes and devices are left out.
void visit_folder(const std::filesystem::path& folder,
                  const std::function<bool(std::string_view name, bool is_folder)>& visit);

/// From the last dot on, in lower case; or "".
std::string ending_of(std::string_view name);

/// Whether the name ends as a picture's does, in a format that covey reads or in another.
bool is_picture_name(std::string_view name);

/// Paths from the tree's root, ordered by their bytes.
struct Pictures {
  std::vector<std::string> readable{};
  std::vector<std::string> foreign{};  ///< In formats that covey does not read.
  std::vector<std::string> folders{};  ///< Those right below the root.
};

/// A link that leads back to a folder above it is passed over.
Pictures find_pictures(const std::filesystem::path& root, const Services& services);

/// Whether there is a picture in the folder or a few levels below. It stops at the first.
bool holds_pictures(const std::filesystem::path& folder, int levels = 8);

}  // namespace covey::io
