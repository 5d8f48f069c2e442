// The JSON header of a .covey file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/checkpoint.h"

namespace covey::io {

/// Where one tensor's bytes lie.
struct TensorEntry {
  std::string name{};
  std::string dtype{};
  Shape shape{};
  std::uint64_t offset = 0;  ///< From the start of the data.
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

/// One member's, in the order of the file.
struct MemberEntries {
  std::vector<TensorEntry> tensors{};
  std::vector<TensorEntry> state{};
};

using TensorIndex = std::vector<MemberEntries>;

struct CheckpointHeader {
  Checkpoint checkpoint{};  ///< Without tensors.
  TensorIndex index{};
};

/// The tensors of `checkpoint` are not looked at.
std::string encode_header(const Checkpoint& checkpoint, const TensorIndex& index);

/// Checks the form of every field, but no offset or size. `file` is for errors.
CheckpointHeader decode_header(std::string_view json, std::string_view file);

}  // namespace covey::io
