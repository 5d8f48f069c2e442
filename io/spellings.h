// Finds a file whose name has accents, however the disk and the text that names it spell them.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

namespace covey::io {

/// Lists a folder only when a name with accents is not found in it, and then only once. Several
/// threads may use it.
class Spellings {
 public:
  /// `path`, which starts at `folder`, with each part that is missing replaced by a name on disk
  /// that is the same once normalized (unicode.h).
  std::filesystem::path on_disk(const std::filesystem::path& folder,
                                const std::filesystem::path& path) const;

 private:
  std::string name_on_disk(const std::filesystem::path& folder, const std::string& name) const;

  mutable std::mutex mutex_;
  mutable std::map<std::filesystem::path, std::map<std::string, std::string>> names_by_folder_;
};

}  // namespace covey::io
