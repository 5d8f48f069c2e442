// Reads any part of a file that is plain or compressed with bgzip.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/descriptor.h"

namespace covey::io {

/// Offsets and sizes are those of the unpacked bytes. Each block of bgzip tells both of its sizes,
/// so no .gzi file is needed to find one.
class SeekableFile {
 public:
  /// Whether it is a regular file, and if gzipped at all, then by bgzip.
  static bool can_read(const std::filesystem::path& file);

  explicit SeekableFile(std::filesystem::path file);

  std::int64_t size() const { return size_; }

  /// Throws InputError if the bytes are not all there, or are damaged.
  std::string read(std::int64_t offset, std::int64_t count);

 private:
  struct Block {
    std::int64_t offset = 0;
    std::int64_t size = 0;
    std::int64_t packed_offset = 0;
    std::int64_t packed_size = 0;
  };

  void list_blocks();
  void unpack(const Block& block);
  std::string read_packed(std::int64_t offset, std::int64_t count) const;
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  Descriptor descriptor_;
  std::int64_t size_ = 0;
  std::vector<Block> blocks_;  ///< None in a plain file.
  const Block* unpacked_block_ = nullptr;
  std::string unpacked_;
};

}  // namespace covey::io
