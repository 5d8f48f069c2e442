// Greeting the ranks.
#include "engine/sweep/spread/cluster.h"

#include <fmt/core.h>

#include "engine/ops/ops.h"

namespace covey::engine {

Cluster::Cluster(Ranks* ranks) {
  if (ranks == nullptr || ranks->count() == 1) return;
  require(ranks->rank() == 0, "rank {} must call assist, since a run belongs to rank 0",
          ranks->rank());
  const int count = ranks->count();
  std::vector<std::string> hosts;
  std::vector<std::string> names;
  for (int rank = 0; rank < count; ++rank) {
    hosts.push_back(ranks->host(rank));
    names.push_back(fmt::format("rank {} on {}", rank, hosts.back()));
  }
  crew_.emplace(*ranks, names);

  std::vector<Hello> hellos{own_hello()};
  hellos.resize(count);
  for (int missing = count - 1; missing > 0;) {
    const std::optional<Crew::News> news = crew_->read(1);
    if (!news) continue;
    if (const auto* left = std::get_if<Left>(&news->contents)) left->raise(names[news->worker]);
    hellos[news->worker] = std::get<Hello>(news->contents);
    --missing;
  }
  seating_ = seat_ranks(hellos, hosts, names);
  target_.emplace(seating_.target);
  for (int rank = 1; rank < count; ++rank)
    crew_->send(rank, Welcome{seating_.seats[rank], seating_.target});
}

std::optional<Seat> Cluster::seat() const {
  return crew_ ? std::optional(seating_.seats.front()) : std::nullopt;
}

}  // namespace covey::engine
