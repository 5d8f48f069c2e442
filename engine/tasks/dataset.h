// What a Dataset holds.
#pragma once

#include <covey/dataset.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/plan/plan.h"
#include "io/boxes/boxes.h"
#include "io/sequences.h"

namespace covey {
namespace engine {

struct SequenceRows {
  std::vector<std::uint8_t> bases{};
  std::vector<kernels::BaseRange> ranges{};
  Index t_count = 0;
  Index u_count = 0;

  void append(const io::Sequences& more);
  void append(const SequenceRows& more);
  std::span<const std::uint8_t> row(Index index) const {
    return std::span(bases).subspan(ranges[index].start, ranges[index].length);
  }
  Index longest() const;
};

struct ImageRows {
  Table bytes{};
  std::vector<kernels::ImageRange> ranges{};
  std::vector<std::uint64_t> fingerprints{};

  std::span<const std::byte> row(Index index) const {
    const kernels::ImageRange& range = ranges[index];
    return {static_cast<const std::byte*>(bytes.data.get()) + range.start,
            static_cast<std::size_t>(range.bytes())};
  }
};

/// What a detector knows of the sources of its images.
struct BoxRows {
  std::vector<std::filesystem::path> files{};     ///< None for arrays.
  std::vector<io::ImageSize> sizes{};             ///< Before they were brought to one.
  std::vector<std::vector<io::TrueBox>> boxes{};  ///< In those pixels. None if there are no labels.
};

/// Of the decoded rows, so that it does not depend on how a file was saved.
std::string checksum_of(const Dataset& data);

/// "arrays", "sequences" or "images".
const char* kind_of_rows(const Dataset& data);

}  // namespace engine

struct Dataset::Data {
  std::string source{};  ///< What messages call it.
  std::variant<Array, engine::SequenceRows, engine::ImageRows> inputs{};
  std::vector<float> targets{};      ///< As many for each row, or none.
  std::vector<std::string> names{};  ///< Of the first rows; the rest, and empty ones, go by number.
  std::vector<std::string>
      classes{};  ///< If the source names them; targets are then their numbers.
  std::optional<std::vector<std::string>> columns{};  ///< Of a table from a file; maybe unnamed.
  std::optional<engine::ImageRows> clean{};           ///< The partner of each noisy image.
  std::optional<engine::BoxRows> boxes{};
  double scan_seconds = 0;
  double decode_seconds = 0;
};

}  // namespace covey
