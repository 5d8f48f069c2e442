// Reads the images, or the table of numbers, that a user's paths stand for.
#pragma once

#include <covey/shape.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/image/image.h"
#include "io/table_format.h"

namespace covey::io {

/// What each row is to be taught.
struct Targets {
  std::vector<float> values{};  ///< One for each row, or none.
  /// If the source names its classes: their names, and then each value is the number of one. Names
  /// come in the source's own order if it has one, and otherwise sorted by their bytes, as
  /// torchvision's are.
  std::vector<std::string> classes{};
};

/// What a reader needs of its caller. The callbacks may be absent, and are called on its thread.
struct Services {
  std::function<void(const std::string&)> note{};
  std::function<void(const std::string&)> warn{};
  /// Told the phase ("scan" or "decode"), the files done and their total. It may throw, to stop.
  std::function<void(const char* phase, std::int64_t done, std::int64_t total)> progress{};
  /// Calls the body for each index below the count, on several threads, and rethrows.
  std::function<void(std::int64_t count, const std::function<void(std::int64_t)>& body)> for_each{};
};

struct SetRequest {
  std::vector<std::filesystem::path> paths{};
  std::string split{};  ///< "train", "valid" or "test": which part of a standard layout to take.
  /// Whether targets are wanted. If so, a source without them is refused with the ways to give
  /// some; if not, none are returned.
  bool targets = true;
  std::string target_column{};  ///< data.target_column: a name or a number from 1; or empty.
  TableFormat format{};
};

enum class DataKind : std::uint8_t { images, table, sequences };

/// What the paths hold, from a look at the first. It reads little, and nothing from a pipe.
DataKind kind_of(const SetRequest& request);

struct CacheOptions {
  std::filesystem::path folder{};  ///< data.cache. If empty: covey/ in XDG_CACHE_HOME or ~/.cache.
  std::int64_t most_bytes = 0;     ///< data.cache_gb: for all of them together. 0 keeps none.
  bool check = true;               ///< data.cache_check: whether the sources are looked at again.
  std::int64_t fewest_files = 0;   ///< Fewer files than this are not worth keeping.
};

struct ImageRequest {
  enum class Sizing : std::uint8_t {
    keep,    ///< Each image has its own size.
    given,   ///< All are brought to `size`.
    common,  ///< All are brought to the size that most have, shrunk in proportion to fit `size`.
  };

  SetRequest set{};
  Sizing sizing = Sizing::keep;
  ImageSize size{};
  bool skip_unreadable = false;  ///< data.skip_unreadable, which the error otherwise names.
  CacheOptions cache{};
};

struct ImageEntry {
  std::int64_t start = 0;  ///< In ImageSet::bytes; a multiple of the sample's size.
  ImageFormat format{};    ///< Files give 1 or 3 channels, and arrays any number.
};

/// Decoded images, each in its own compact type.
struct ImageSet {
  std::shared_ptr<const std::byte> bytes{};  ///< Aligned for a float.
  std::int64_t byte_count = 0;
  bool mapped = false;  ///< Whether they are a file's pages, which the system may drop.
  std::vector<ImageEntry> entries{};
  /// Of each image's format and samples, so that nobody need read them all again.
  std::vector<std::uint64_t> fingerprints{};
  /// Each file's path from the folder or the list that it was found by. None for arrays.
  std::vector<std::string> names{};
  Targets targets{};
  double scan_seconds = 0;  ///< Listing the files, and checking them against the cache.
  double decode_seconds = 0;
};

/// Folders by class, a plain folder, image files, a CSV list, CIFAR binaries, IDX and .npy. It has
/// at least one image. It says in one note what it took: the split, the count, sizes and classes.
ImageSet read_images(const ImageRequest& request, const Services& services);

/// The fingerprint that a set gives such an image.
std::uint64_t fingerprint(const ImageFormat& format, std::span<const std::byte> samples);

struct NumberTable {
  Array inputs{};                      ///< [rows, features], all finite.
  std::vector<std::string> columns{};  ///< The features' names, if the file has a header.
  std::vector<std::string> names{};    ///< The rows', if a column names them.
  std::string target_column{};         ///< The name of the targets' column, if it has one.
  Targets targets{};
};

struct NumberRequest {
  SetRequest set{};
  /// What a model was trained on. Its columns are then found by name, in any order and among
  /// others; without names, by their number, with or without the targets' column.
  std::int64_t features = 0;
  std::vector<std::string> columns{};
};

/// Numeric CSV, and .npy of two axes. It has at least one row, and says in one note what it took.
NumberTable read_numbers(const NumberRequest& request, const Services& services);

}  // namespace covey::io
