// Writes a file so that a crash leaves either the old content or the new.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "io/descriptor.h"

namespace covey::io {

/// Writes to a hidden file beside the destination, which commit() syncs and renames. Without a
/// commit, the destination stays as it was. A link is followed; a pipe or device is written to
/// directly. A destination that cannot be used is an InputError, and a full disk an Error.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path file);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// With `previous`, what the destination held is first renamed to that.
  void commit(const std::filesystem::path& previous = {});

 private:
  void write_through(std::span<const std::byte> bytes);

  std::filesystem::path file_;         ///< As the user gave it.
  std::filesystem::path destination_;  ///< With links resolved.
  std::filesystem::path temporary_;    ///< Empty for a pipe or device, and once committed.
  Descriptor descriptor_;
  std::vector<std::byte> pending_;
};

/// Replaces a whole file atomically.
void write_file(const std::filesystem::path& file, std::string_view content);

/// Removes the hidden files that writers left in the folder when they were killed.
void remove_abandoned_files(const std::filesystem::path& folder);

}  // namespace covey::io
