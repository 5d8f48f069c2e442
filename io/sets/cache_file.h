// The format of one cache file: a header, the decoded images, and an index of them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/descriptor.h"
#include "io/sets/bytes.h"
#include "io/sets/rows.h"

namespace covey::io {

/// What every version's files open with.
inline constexpr std::string_view kCacheMagic = "COVEYIMG";

/// Everything about a set but its samples, so that it can be used without its sources.
struct CacheIndex {
  ImageSize size{};                     ///< What all were brought to, or 0x0.
  std::vector<std::uint64_t> stamps{};  ///< One for each listed file, readable or not.
  PackedRows rows{};
  std::vector<float> targets{};
  std::string origin{};
  // In these, a zero byte closes each text.
  std::string names{};
  std::string classes{};
  std::string warnings{};
};

class CacheFile {
 public:
  /// Nothing if there is no such file, or if it cannot be used, and then `fault` says why. The
  /// samples are read only if something has written to the file since it was made.
  static std::optional<CacheFile> open(const std::filesystem::path& file, std::string& fault);

  /// A copy of a row, if it is readable and its fingerprint holds. It leaves no page mapped.
  std::optional<ImageRow> read_row(std::int64_t row) const;

  Bytes map() const;

  CacheIndex index;

 private:
  std::string_view load();

  std::filesystem::path file_;
  Descriptor descriptor_;
  std::int64_t sample_bytes_ = 0;
};

/// Writes under a temporary name, which it removes unless committed. Only its owner may read the
/// file. A call that throws an Error leaves the samples as they were.
class CacheWriter {
 public:
  /// The temporary name is `prefix` and six more letters.
  CacheWriter(const std::filesystem::path& prefix, std::int64_t most_bytes);
  ~CacheWriter();
  CacheWriter(const CacheWriter&) = delete;
  CacheWriter& operator=(const CacheWriter&) = delete;

  void append(std::span<const std::byte> samples);
  void copy_samples(Spool& spool) const;

  /// Syncs, renames, and maps the samples.
  Bytes commit(const CacheIndex& index, const std::filesystem::path& file);

 private:
  void write(std::int64_t start, std::span<const std::byte> bytes);

  std::string temporary_;  ///< Empty once committed.
  std::filesystem::path folder_;
  Descriptor descriptor_;
  std::int64_t most_bytes_;
  std::int64_t sample_bytes_ = 0;
  std::int64_t unsynced_ = 0;
};

}  // namespace covey::io
