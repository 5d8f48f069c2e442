// Asks the operating system for pages of memory, and tells it how mapped files will be read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace covey::io {

/// Zeroed memory that goes straight back to the system, in huge pages where it has them.
class Pages {
 public:
  /// Throws std::bad_alloc.
  explicit Pages(std::size_t bytes);

  std::byte* data() const { return start_.get(); }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* start) const;
  };
  std::unique_ptr<std::byte, Unmap> start_;
};

// These take parts of a mapped file. They are advice, and cannot fail.

/// Reads it all now.
void load_pages(std::span<const std::byte> bytes);
/// Says that a read of one page is no reason to read its neighbours.
void expect_scattered_reads(std::span<const std::byte> bytes);
/// Starts reading it, and returns.
void request_pages(std::span<const std::byte> bytes);
/// Returns once it has been read.
void await_pages(std::span<const std::byte> bytes);

/// Of the calling thread so far, whether or not they needed the disk.
std::int64_t page_faults();

}  // namespace covey::io
