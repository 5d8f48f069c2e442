// Reads and writes .covey files, as docs/format.md specifies them.
#pragma once

#include <covey/shape.h>
#include <covey/value.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace covey::io {

inline constexpr int kCheckpointFormat = 1;

enum class CheckpointKind {
  model,     ///< One network.
  ensemble,  ///< Networks whose raw outputs are averaged by weight.
  members,   ///< A run's networks, to be used one at a time.
};

std::string_view to_string(CheckpointKind kind);

struct StoredMember {
  std::string id{};
  std::int64_t step = 0;
  double weight = 1;
  Settings settings{};  ///< What its trial drew from the spec's samplers.
  std::map<std::string, Array, std::less<>> tensors{};

  bool operator==(const StoredMember&) const = default;
};

struct Checkpoint {
  int format = kCheckpointFormat;
  CheckpointKind kind = CheckpointKind::model;
  std::string written_by{};
  std::string model{};
  std::string run{};
  std::string spec{};  ///< The resolved spec, in TOML.
  Settings task{};     ///< The task's preprocessing.
  std::vector<StoredMember> members{};

  bool operator==(const Checkpoint&) const = default;
};

/// Whether the file begins as a .covey file does, or has the name of one.
bool is_checkpoint(const std::filesystem::path& file);

/// Replaces the file atomically.
void write_checkpoint(const std::filesystem::path& file, const Checkpoint& checkpoint);

/// Reads and verifies the whole file, which has at least one member; or, given `member`, the header
/// and that member's tensors alone.
Checkpoint read_checkpoint(const std::filesystem::path& file, std::string_view member = {});

}  // namespace covey::io
