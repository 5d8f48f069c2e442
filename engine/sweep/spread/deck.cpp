// Cutting hands.
#include "engine/sweep/spread/deck.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace covey::engine {

Deck::Deck(std::vector<Pile> piles, int workers, Index cap)
    : piles_(std::move(piles)), cap_(cap), served_(workers), unserved_(workers) {
  for (std::size_t i = piles_.size(); i-- > 0;) {
    order_.push_back(i);
    members_left_ += piles_[i].members;
    cost_left_ += static_cast<double>(piles_[i].members) * piles_[i].cost;
  }
  // The cheapest members come last, to even out the end.
  if (workers > 1) std::ranges::stable_sort(order_, {}, [&](auto i) { return piles_[i].cost; });
}

std::optional<Deck::Cut> Deck::draw(int worker) {
  const std::scoped_lock lock(mutex_);
  if (order_.empty()) return std::nullopt;
  const Pile& pile = piles_[order_.back()];
  const Cut cut{order_.back(), dealt_, served_.size() == 1 ? pile.members : share_of(pile, worker)};
  members_left_ -= cut.count;
  cost_left_ -= static_cast<double>(cut.count) * pile.cost;
  dealt_ += cut.count;
  if (dealt_ == pile.members) {
    order_.pop_back();
    dealt_ = 0;
  }
  return cut;
}

Index Deck::share_of(const Pile& pile, int worker) {
  const double work = cost_left_ / pile.cost;  // In members of this pile.
  auto least = static_cast<double>(pile.filling_packs[worker]);
  if (!served_[worker]) least = std::min(least, work / static_cast<double>(unserved_--));
  served_[worker] = true;
  const double wanted = std::max({work / static_cast<double>(2 * served_.size()), least, 1.0});

  // Even parts leave no sliver at the end of the pile.
  const Index left = pile.members - dealt_;
  const Index parts = std::max<Index>(std::llround(static_cast<double>(left) / wanted), 1);
  const Index most = pile.most > 0 ? std::max(pile.most, pile.filling_packs[worker]) : left;
  const Index count = std::min({kernels::ceil_div(left, parts), cap_ > 0 ? cap_ : left, most});
  return std::clamp<Index>(members_left_ - unserved_, 1, count);
}

}  // namespace covey::engine
