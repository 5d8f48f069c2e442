// Reads pictures and the boxes round their objects: Pascal VOC, COCO JSON, YOLO text labels or CSV.
#pragma once

#include <covey/boxes.h>

#include <filesystem>
#include <string>
#include <vector>

#include "io/sets/sets.h"

namespace covey::io {

/// A box that the labels give.
struct TrueBox {
  Box box{};
  /// Neither taught nor scored: a detector may find it or miss it.
  bool difficult = false;
  /// COCO's box round many objects, any of which may be found. It is also `difficult`.
  bool crowd = false;

  bool operator==(const TrueBox&) const = default;
};

struct BoxRequest {
  /// Without `targets`, no labels are needed and no boxes are returned. The paths may then be
  /// plain pictures, folders or lists of them, as well as any labelled layout.
  SetRequest set{};
  /// The classes of the model or of the training data. Labels are numbered by these, and any other
  /// class is an error. If empty, the labels' own are taken.
  std::vector<std::string> classes{};
  bool skip_unreadable = false;  ///< data.skip_unreadable. A missing image is an error even so.
};

/// A row for each picture, in every vector but `classes`.
struct BoxSet {
  std::vector<std::filesystem::path> files{};
  std::vector<std::string> names{};  ///< Each file's path from the pictures' folder or its list.
  std::vector<ImageSize> sizes{};    ///< Of the files themselves, upright.
  /// Each has an area and lies within its picture. A row may have none.
  std::vector<std::vector<TrueBox>> boxes{};
  /// Those of the request. Or else in the labels' own order if they have one, and otherwise sorted.
  std::vector<std::string> classes{};
  std::string origin{};  ///< For messages, such as "the test split of bccd (Pascal VOC, test.txt)".
  BoxRequest request{};
  double scan_seconds = 0;
};

/// Reads the labels, and only the head of each picture. The set has at least one picture. One note
/// says what was taken, and one warning each counts the boxes that were dropped and clipped.
BoxSet read_boxes(const BoxRequest& request, const Services& services);

/// The set's pictures, row for row, through the cache and stretched to `size`; 0x0 keeps each one's
/// own. They have 1 or 3 channels, and no targets. If skip_unreadable leaves one out, its row
/// leaves `set` too.
ImageSet decode_pictures(BoxSet& set, ImageSize size, const CacheOptions& cache,
                         const Services& services);

}  // namespace covey::io
