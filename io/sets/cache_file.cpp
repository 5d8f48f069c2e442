// The format of one cache file: a header, the decoded images, and an index of them.
#include "io/sets/cache_file.h"

#include <covey/error.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <ctime>

#include "io/checksum.h"

namespace covey::io {
namespace {

/// Raise it when the layout changes, or the pixels that a file decodes or resizes to.
constexpr std::int64_t kCacheVersion = 1;
constexpr std::int64_t kSamplesStart = 4096;

/// All numbers are in the machine's byte order; on another, the version does not match.
struct CacheHeader {
  std::array<char, kCacheMagic.size()> magic{};
  std::int64_t version = kCacheVersion;
  std::int64_t sample_bytes = 0;
  /// What the file's modification time was set to, in seconds. Any later write changes that time.
  std::int64_t sealed = 0;
  ImageSize size{};
  std::array<std::int64_t, 10> part_bytes{};  ///< Of the index's parts, which follow the samples.
  std::uint64_t checksum = 0;                 ///< Of those parts, and then of the fields above.
};

/// Calls `visit(number, part)` for each of the index's vectors and strings.
template <class Index, class Visit>
void for_index_parts(Index& index, const Visit& visit) {
  std::size_t number = 0;
  const auto visit_all = [&](auto&... parts) { (visit(number++, parts), ...); };
  visit_all(index.stamps, index.rows.entries, index.rows.fingerprints, index.rows.resized,
            index.rows.failures, index.targets, index.origin, index.names, index.classes,
            index.warnings);
}

std::uint64_t cache_checksum(CacheHeader header, const CacheIndex& index) {
  std::uint64_t sum = 0;
  for_index_parts(index, [&](std::size_t, const auto& part) {
    sum = checksum(std::as_bytes(std::span(part)), sum);
  });
  header.checksum = 0;
  return checksum(std::as_bytes(std::span(&header, 1)), sum);
}

bool lies_within(const ImageEntry& entry, std::int64_t size) {
  const ImageFormat& format = entry.format;
  if (format == ImageFormat{}) return true;
  const std::int32_t sample = format.sample_bytes;
  return (sample == 1 || sample == 2 || sample == 4) && format.height > 0 && format.width > 0 &&
         format.channels > 0 && entry.start >= 0 && entry.start <= size &&
         entry.start % sample == 0 &&
         std::int64_t{format.height} * format.width <=
             (size - entry.start) / sample / format.channels;
}

bool is_consistent(const CacheIndex& index, std::int64_t sample_bytes) {
  const std::size_t rows = index.stamps.size();
  const auto classes = static_cast<float>(std::ranges::count(index.classes, '\0'));
  const auto is_target = [classes](float value) {
    return classes == 0 ? std::isfinite(value) : value >= 0 && value < classes;
  };
  return rows > 0 && index.rows.entries.size() == rows && index.rows.fingerprints.size() == rows &&
         index.rows.resized.size() == rows &&
         static_cast<std::size_t>(std::ranges::count(index.names, '\0')) == rows &&
         (index.targets.empty() || index.targets.size() == rows) &&
         std::ranges::all_of(index.targets, is_target) &&
         std::ranges::all_of(index.rows.entries, [&](const ImageEntry& entry) {
           return lies_within(entry, sample_bytes);
         });
}

/// The access time tells the folder which file was used last. It is set from the precise clock.
void seal_and_mark_used(const Descriptor& descriptor, std::int64_t sealed) {
  std::array<timespec, 2> times{timespec{}, timespec{.tv_sec = sealed, .tv_nsec = 0}};
  clock_gettime(CLOCK_REALTIME, times.data());
  futimens(descriptor.number(), times.data());
}

}  // namespace

std::optional<CacheFile> CacheFile::open(const std::filesystem::path& file, std::string& fault) {
  CacheFile cache;
  cache.file_ = file;
  cache.descriptor_ = Descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  fault = cache.descriptor_.is_open() ? cache.load() : "";
  if (!cache.descriptor_.is_open() || !fault.empty()) return std::nullopt;
  return cache;
}

std::string_view CacheFile::load() {
  constexpr std::string_view kDamaged = "is truncated or damaged";
  CacheHeader header;
  struct stat status{};
  if (fstat(descriptor_.number(), &status) != 0 ||
      !read_at(descriptor_, 0, std::as_writable_bytes(std::span(&header, 1))) ||
      !std::ranges::equal(header.magic, kCacheMagic)) {
    return kDamaged;
  }
  if (header.version != kCacheVersion) return "is from another version of covey";
  if (header.sample_bytes < 0 || header.sample_bytes > status.st_size) return kDamaged;
  sample_bytes_ = header.sample_bytes;
  index.size = header.size;

  std::int64_t at = kSamplesStart + sample_bytes_;
  bool whole = true;
  for_index_parts(index, [&](std::size_t number, auto& part) {
    const std::int64_t size = header.part_bytes.at(number);
    whole = whole && size >= 0 && size <= status.st_size - at;
    if (!whole) return;
    part.resize(size / sizeof part[0]);
    whole = read_at(descriptor_, at, std::as_writable_bytes(std::span(part)));
    at += size;
  });
  if (!whole || at != status.st_size || cache_checksum(header, index) != header.checksum ||
      !is_consistent(index, sample_bytes_)) {
    return kDamaged;
  }
  if (status.st_mtim.tv_sec != header.sealed) {
    for (std::int64_t row = 0; row < std::ssize(index.stamps); ++row) {
      if (index.rows.entries[row].format.bytes() > 0 && !read_row(row)) return kDamaged;
    }
  }
  seal_and_mark_used(descriptor_, header.sealed);
  return "";
}

std::optional<ImageRow> CacheFile::read_row(std::int64_t row) const {
  const ImageEntry& entry = index.rows.entries[row];
  Image image{.format = entry.format, .samples = std::vector<std::byte>(entry.format.bytes())};
  if (image.samples.empty() || !read_at(descriptor_, kSamplesStart + entry.start, image.samples) ||
      fingerprint(image.format, image.samples) != index.rows.fingerprints[row]) {
    return std::nullopt;
  }
  return ImageRow{.image = std::move(image), .resized = index.rows.resized[row] != 0};
}

Bytes CacheFile::map() const {
  return map_file(descriptor_, kSamplesStart + sample_bytes_, file_).from(kSamplesStart);
}

CacheWriter::CacheWriter(const std::filesystem::path& prefix, std::int64_t most_bytes)
    : temporary_(prefix.string() + "XXXXXX"),
      folder_(prefix.parent_path()),
      descriptor_(mkostemp(temporary_.data(), O_CLOEXEC)),
      most_bytes_(most_bytes) {
  if (!descriptor_.is_open()) throw_file_error(folder_, "write", errno);
}

CacheWriter::~CacheWriter() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void CacheWriter::write(std::int64_t start, std::span<const std::byte> bytes) {
  if (start + std::ssize(bytes) > most_bytes_) throw Error("they take more than data.cache_gb");
  write_at(descriptor_, start, bytes, folder_);
  // Pages that are not yet on the disk count against the memory allowed, and cannot be dropped.
  constexpr std::int64_t kMostUnsynced = 64 << 20;
  unsynced_ += std::ssize(bytes);
  if (unsynced_ < kMostUnsynced) return;
  if (fdatasync(descriptor_.number()) != 0) throw_file_error(folder_, "write", errno);
  unsynced_ = 0;
}

void CacheWriter::append(std::span<const std::byte> samples) {
  write(kSamplesStart + sample_bytes_, samples);
  sample_bytes_ += std::ssize(samples);
}

void CacheWriter::copy_samples(Spool& spool) const {
  std::vector<std::byte> block;
  for (std::int64_t at = 0; at < sample_bytes_; at += std::ssize(block)) {
    block.resize(std::min<std::int64_t>(1 << 20, sample_bytes_ - at));
    if (!read_at(descriptor_, kSamplesStart + at, block)) throw_file_error(temporary_, "read", EIO);
    spool.append(block);
  }
}

Bytes CacheWriter::commit(const CacheIndex& index, const std::filesystem::path& file) {
  // In the past, and even, since FAT keeps no odd seconds.
  CacheHeader header{
      .sample_bytes = sample_bytes_, .sealed = std::time(nullptr) / 2 * 2 - 2, .size = index.size};
  std::ranges::copy(kCacheMagic, header.magic.begin());
  std::int64_t at = kSamplesStart + sample_bytes_;
  for_index_parts(index, [&](std::size_t number, const auto& part) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(part));
    write(at, bytes);
    at += header.part_bytes.at(number) = std::ssize(bytes);
  });
  header.checksum = cache_checksum(header, index);
  write(0, std::as_bytes(std::span(&header, 1)));
  if (fsync(descriptor_.number()) != 0) throw_file_error(folder_, "write", errno);
  seal_and_mark_used(descriptor_, header.sealed);
  if (std::rename(temporary_.c_str(), file.c_str()) != 0) throw_file_error(file, "write", errno);
  temporary_.clear();
  return map_file(descriptor_, kSamplesStart + sample_bytes_, file).from(kSamplesStart);
}

}  // namespace covey::io
