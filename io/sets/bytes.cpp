// Large runs of bytes, which lie in memory or in a mapped file.
#include "io/sets/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>
#include <string>

#include "io/machine.h"

namespace covey::io {

Bytes map_file(const Descriptor& descriptor, std::int64_t size, const std::filesystem::path& file) {
  if (size == 0) return {};
  void* pages = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor.number(), 0);
  if (pages == MAP_FAILED) throw_file_error(file, "map into memory", errno);
  const auto unmap = [pages, size](const std::byte*) { munmap(pages, size); };
  return {.data = {static_cast<const std::byte*>(pages), unmap}, .size = size, .mapped = true};
}

Bytes map_file(const std::filesystem::path& file) {
  const Descriptor descriptor = open_for_reading(file);
  struct stat status{};
  if (fstat(descriptor.number(), &status) != 0) throw_file_error(file, "read", errno);
  return map_file(descriptor, status.st_size, file);
}

bool read_at(const Descriptor& descriptor, std::int64_t start, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor.number(), bytes.data(), bytes.size(), start);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
    start += count;
  }
  return true;
}

void write_at(const Descriptor& descriptor, std::int64_t start, std::span<const std::byte> bytes,
              const std::filesystem::path& file) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor.number(), bytes.data(), bytes.size(), start);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_file_error(file, "write", errno);
    bytes = bytes.subspan(count);
    start += count;
  }
}

Spool::Spool() : Spool(free_memory() / 4) {}

void Spool::append(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const std::int64_t size = size_ + std::ssize(bytes);
  if (size > most_in_memory_ && !descriptor_.is_open()) move_to_file();
  if (descriptor_.is_open()) {
    write_at(descriptor_, size_, bytes, file_);
  } else {
    if (size > capacity_) {
      const std::int64_t capacity = std::min(2 * size, most_in_memory_);
      std::byte* const old = memory_.release();
      auto* const grown = static_cast<std::byte*>(std::realloc(old, capacity));
      memory_.reset(grown != nullptr ? grown : old);
      if (grown == nullptr) throw std::bad_alloc();
      capacity_ = capacity;
    }
    std::memcpy(memory_.get() + size_, bytes.data(), bytes.size());
  }
  size_ = size;
}

void Spool::move_to_file() {
  // /tmp is often memory itself.
  const char* const chosen = std::getenv("TMPDIR");
  const std::filesystem::path folder = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
  std::string name = folder / "covey-XXXXXX";
  descriptor_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
  const int code = errno;
  file_ = "a temporary file in " + folder.string() + " (TMPDIR sets the place)";
  if (!descriptor_.is_open()) throw_file_error(file_, "write", code);
  unlink(name.c_str());
  write_at(descriptor_, 0, {memory_.get(), static_cast<std::size_t>(size_)}, file_);
  memory_.reset();
}

Bytes Spool::finish() && {
  if (descriptor_.is_open()) return map_file(descriptor_, size_, file_);
  return {.data = std::move(memory_), .size = size_};
}

}  // namespace covey::io
