// Reads and writes .covey files, as docs/format.md specifies them.
#pragma once

#include <covey/error.h>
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

using Tensors = std::map<std::string, Array, std::less<>>;

struct StoredMember {
  std::string id{};
  std::int64_t step = 0;
  double weight = 1;
  Settings settings{};  ///< What its trial drew from the spec's samplers.
  Tensors tensors{};

  // In a run's checkpoints alone.
  Settings progress{};  ///< How far it has come, and its learning curve.
  Tensors state{};      ///< What training goes on from. A member that has finished has none.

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
  Settings data{};     ///< In a run's checkpoints: a checksum of each part of the data.
  std::vector<StoredMember> members{};

  bool operator==(const Checkpoint&) const = default;
};

/// The file could be read, but is not as covey wrote it.
class DamagedFile : public InputError {
 public:
  using InputError::InputError;
};

/// Whether the file begins as a .covey file does, or has the name of one.
bool is_checkpoint(const std::filesystem::path& file);

/// Replaces the file atomically. With `previous`, what it held is kept under that name.
void write_checkpoint(const std::filesystem::path& file, const Checkpoint& checkpoint,
                      const std::filesystem::path& previous = {});

/// Verifies the whole file; or, given `member`, the header and that member's tensors alone. Returns
/// the members that have weights, of which there is at least one, without their progress and state.
Checkpoint read_checkpoint(const std::filesystem::path& file, std::string_view member = {});

/// Verifies and returns all that the file holds.
Checkpoint read_progress(const std::filesystem::path& file);

/// Verifies the header and the file's size, and returns no tensors.
Checkpoint read_description(const std::filesystem::path& file);

}  // namespace covey::io
