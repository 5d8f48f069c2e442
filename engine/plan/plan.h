// A graph made ready to run: kernel calls in order, and a place for every operand.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/graph/graph.h"

namespace covey::engine {

/// Something for each region of a member's memory.
template <class T>
class ByRegion {
 public:
  T& operator[](Storage storage) { return items_.at(static_cast<std::size_t>(storage)); }
  const T& operator[](Storage storage) const {
    return items_.at(static_cast<std::size_t>(storage));
  }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  bool operator==(const ByRegion&) const = default;

 private:
  std::array<T, kRegionCount> items_{};
};

inline constexpr Index kArenaAlignment = 64;

struct Location {
  Storage storage = Storage::temporary;
  Index offset = 0;  ///< Bytes into its region, or the number of its table.

  bool operator==(const Location&) const = default;
};

struct Operation {
  kernels::Call call;
  std::vector<std::optional<Location>> operands;

  bool operator==(const Operation&) const = default;
};

/// One step of one member.
struct Plan {
  std::vector<Operation> operations;
  ByRegion<Index> bytes;  ///< The size of each region. The gradients' must start out as zeros.
  Mode mode = Mode::training;

  /// What lives only during a step, and what a member keeps from one step to the next.
  Index working_bytes() const { return bytes[Storage::temporary] + bytes[Storage::gradients]; }
  Index state_bytes() const;

  bool operator==(const Plan&) const = default;
};

/// Lays the temporaries out in one arena, where those that are never alive together share memory.
Plan make_plan(const Graph& graph, Index real_bytes = sizeof(float));

enum class Paging : std::uint8_t {
  none,       ///< It is in the process's own memory.
  cached,     ///< It is a mapped file that fits in memory, and has been read.
  on_demand,  ///< It is a mapped file that does not fit, so its rows must be read ahead.
};

/// Read-only data that all members share.
struct Table {
  std::shared_ptr<const void> data;
  Index bytes = 0;
  Paging paging = Paging::none;

  /// The elements of a vector that `owner` keeps alive.
  template <class T>
  static Table of(const std::shared_ptr<const void>& owner, const std::vector<T>& elements) {
    return {{owner, elements.data()}, static_cast<Index>(elements.size() * sizeof(T))};
  }
};

/// Where a pack's regions and the tables lie, on whichever device.
struct Addresses {
  ByRegion<kernels::Operand> regions;
  std::vector<const void*> tables;
};

/// Replaces `calls` with the plan's, pointed at that memory.
void bind_plan(const Plan& plan, const Addresses& addresses, std::vector<kernels::Call>& calls);

}  // namespace covey::engine
