// Works out which files a user's paths stand for, and what kind each is.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/sets/sets.h"

namespace covey::io {

struct Source {
  enum class Kind : std::uint8_t {
    pictures,  ///< A folder of them.
    picture,
    text,   ///< A list, a table or sequences; also any pipe.
    cifar,  ///< One batch.
    array,  ///< IDX or NumPy.
  };

  Kind kind = Kind::text;
  std::filesystem::path path{};
  std::string member{};  ///< Which array of an .npz file.
  /// Whether it was found in a folder or archive in which other arrays are named as labels.
  bool beside_named_labels = false;

  /// Without its folder.
  std::string short_name() const { return member.empty() ? path.filename().string() : member; }
  /// For messages.
  std::string name() const { return path.string() + (member.empty() ? "" : "/" + member); }
};

struct Sources {
  std::vector<Source> all{};  ///< At least one.
  std::string origin{};       ///< Such as "the test split of cifar (test_batch.bin)".
};

/// Pictures in a folder count only if `kind` is images.
Sources find_sources(const SetRequest& request, DataKind kind);

/// Whether it is named as "y_train.npy" and "t10k-labels-idx1-ubyte" are.
bool is_named_as_labels(const Source& array);

/// The array next to this one whose name differs only in saying that it holds the labels.
std::optional<Source> labels_beside(const Source& array);

}  // namespace covey::io
