// The image files that folders, lists and single paths stand for, with their targets.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/sets/sets.h"
#include "io/sets/sources.h"

namespace covey::io {

struct FileList {
  /// The folder from which the names up to `end` start.
  struct Base {
    std::filesystem::path folder{};
    std::int64_t end = 0;
  };

  std::vector<Base> bases{};
  std::vector<std::string> names{};  ///< At least one.
  Targets targets{};
  std::vector<std::string> warnings{};

  const Base& base_of(std::int64_t row) const;
  std::filesystem::path path(std::int64_t row) const { return base_of(row).folder / names[row]; }
};

FileList list_files(const Sources& sources, const SetRequest& request, const Services& services);

/// For each file, a checksum of its base's number, its name, its size and the times of its last
/// changes. A file that is written after this returns gets another.
std::vector<std::uint64_t> stamp_files(const FileList& files, const Services& services);

}  // namespace covey::io
