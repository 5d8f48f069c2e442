// Makes images on all threads and lays them end to end, in order and in bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/sets/bytes.h"
#include "io/sets/sets.h"

namespace covey::io {

struct ImageRow {
  Image image{};  ///< Empty if it is unreadable.
  bool resized = false;
  std::string failure{};
};

/// Brings an image to `size`, unless that is 0x0.
ImageRow sized_row(Image image, ImageSize size);

/// The size that Sizing::common gives, where `sizes` has one for each image or each of a sample.
ImageSize common_size(std::vector<ImageSize> sizes, ImageSize most);

/// The first three have an element for each row.
struct PackedRows {
  std::vector<ImageEntry> entries{};  ///< That of an unreadable image has no bytes.
  std::vector<std::uint64_t> fingerprints{};
  std::vector<std::uint8_t> resized{};
  std::string failures{};  ///< The first few, each on a new, indented line.
};

using ByteSink = std::function<void(std::span<const std::byte>)>;

/// `make` is called on any thread, and `sink` on this one.
PackedRows pack_rows(std::int64_t count, const std::function<ImageRow(std::int64_t)>& make,
                     const ByteSink& sink, const Services& services);

/// A set, and what its note tells besides.
struct LoadedImages {
  ImageSet set{};
  std::string origin{};
  std::int64_t resized = 0;
};

LoadedImages loaded_images(PackedRows rows, Bytes bytes);

}  // namespace covey::io
