// Pages of memory, by mmap and madvise.
#include "io/pages.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <new>

namespace covey::io {
namespace {

std::size_t page_bytes() {
  static const auto size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

bool advise(std::span<const std::byte> bytes, int advice) {
  const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % page_bytes();
  return madvise(const_cast<std::byte*>(bytes.data()) - before, before + bytes.size(), advice) == 0;
}

}  // namespace

Pages::Pages(std::size_t bytes) : start_(nullptr, {std::max<std::size_t>(bytes, 1)}) {
  const std::size_t size = start_.get_deleter().bytes;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  start_.reset(static_cast<std::byte*>(start));
  advise({data(), size}, MADV_HUGEPAGE);
}

void Pages::Unmap::operator()(std::byte* start) const { munmap(start, bytes); }

void load_pages(std::span<const std::byte> bytes) {
#ifdef MADV_POPULATE_READ
  if (advise(bytes, MADV_POPULATE_READ)) return;
#endif
  await_pages(bytes);  // Before Linux 5.14.
}

void expect_scattered_reads(std::span<const std::byte> bytes) { advise(bytes, MADV_RANDOM); }

void request_pages(std::span<const std::byte> bytes) { advise(bytes, MADV_WILLNEED); }

void await_pages(std::span<const std::byte> bytes) {
  const auto touch = [](const volatile std::byte& byte) {
    [[maybe_unused]] const std::byte read = byte;
  };
  for (std::size_t at = 0; at < bytes.size(); at += page_bytes()) touch(bytes[at]);
  if (!bytes.empty()) touch(bytes.back());
}

std::int64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

}  // namespace covey::io
