// Rank 0's first dealings with the other ranks, before it opens a device or reads any data.
#pragma once

#include <optional>

#include "engine/sweep/spread/agreement.h"
#include "engine/sweep/spread/crew.h"

namespace covey::engine {

class Cluster {
 public:
  /// Greets the ranks, if there are others, and tells each its seat and the vector target.
  explicit Cluster(Ranks* ranks = nullptr);

  /// Both are absent if there is no other rank.
  Crew* crew() { return crew_ ? &*crew_ : nullptr; }
  std::optional<Seat> seat() const;

  /// For a run on the CPU, if the ranks' best vector targets differ.
  const std::string& warning() const { return seating_.warning; }

 private:
  std::optional<Crew> crew_;
  Seating seating_;
  std::optional<TargetInUse> target_;
};

}  // namespace covey::engine
