// Large runs of bytes, which lie in memory or in a mapped file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "io/descriptor.h"

namespace covey::io {

struct Bytes {
  std::shared_ptr<const std::byte> data{};
  std::int64_t size = 0;
  bool mapped = false;

  /// Those from `start` on, which keep the whole alive.
  Bytes from(std::int64_t start) const {
    return {.data = {data, data.get() + start}, .size = size - start, .mapped = mapped};
  }
  std::string_view text() const {
    return {reinterpret_cast<const char*>(data.get()), static_cast<std::size_t>(size)};
  }
};

// `file` is for errors.

/// Maps the first `size` bytes for reading, and touches none.
Bytes map_file(const Descriptor& descriptor, std::int64_t size, const std::filesystem::path& file);
Bytes map_file(const std::filesystem::path& file);

/// Whether the file could fill `bytes` from that place. Threads may share the descriptor.
bool read_at(const Descriptor& descriptor, std::int64_t start, std::span<std::byte> bytes);
void write_at(const Descriptor& descriptor, std::int64_t start, std::span<const std::byte> bytes,
              const std::filesystem::path& file);

/// Collects bytes in memory, and moves to a nameless file in TMPDIR when they outgrow it.
class Spool {
 public:
  Spool();  ///< Takes up to a quarter of the free memory.
  explicit Spool(std::int64_t most_in_memory) : most_in_memory_(most_in_memory) {}

  void append(std::span<const std::byte> bytes);
  Bytes finish() &&;

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  void move_to_file();

  std::int64_t most_in_memory_;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
  std::unique_ptr<std::byte, Free> memory_;  ///< From realloc, which grows without a second copy.
  Descriptor descriptor_;
  std::filesystem::path file_;
};

}  // namespace covey::io
