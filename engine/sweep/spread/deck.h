// The members of a phase that are still to be dealt, and how many a worker gets at a time.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "kernels/view.h"

namespace covey::engine {

using kernels::Index;

/// Wide packs use a device best, and narrow ones let the workers finish together. So hands start
/// wide and shrink with the work that is left, but not below the pack that fills the worker's
/// device, unless another worker would then have nothing. Any thread may draw.
class Deck {
 public:
  /// Members that can share packs.
  struct Pile {
    Index members = 0;
    double cost = 1;                     ///< Of training one of them, in any unit.
    std::vector<Index> filling_packs{};  ///< For each worker.
    Index most = 0;  ///< In a hand, unless it takes more to fill the device; or 0.
  };

  struct Cut {
    std::size_t pile = 0;
    Index first = 0;
    Index count = 0;
  };

  /// `cap` is the most members in a pack, or 0. A worker that is alone gets whole piles, in order.
  Deck(std::vector<Pile> piles, int workers, Index cap);

  /// None once all are dealt.
  std::optional<Cut> draw(int worker);

 private:
  Index share_of(const Pile& pile, int worker);

  std::mutex mutex_;
  std::vector<Pile> piles_;
  Index cap_;
  std::vector<std::size_t> order_;  ///< The piles that are left; the next is last.
  Index dealt_ = 0;                 ///< Of that one.
  Index members_left_ = 0;
  double cost_left_ = 0;
  std::vector<bool> served_;
  Index unserved_;
};

}  // namespace covey::engine
