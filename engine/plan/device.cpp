// What all back ends have in common: a member's regions, and the size of a pack.
#include "engine/plan/device.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/machine.h"

namespace covey::engine {
namespace {

std::string in_megabytes_or_more(Index bytes) {
  const auto count = static_cast<double>(bytes);
  return count < 1e10 ? fmt::format("{:.0f} MB", count / 1e6)
                      : fmt::format("{:.1f} GB", count / 1e9);
}

void require_room(Index needed, Index free, const std::string& where) {
  if (needed <= free) return;
  throw InputError(fmt::format(
      "one member needs {} of memory, but {} has {} free; use a smaller model or train.batch",
      in_megabytes_or_more(needed), where, in_megabytes_or_more(free)));
}

}  // namespace

ByRegion<std::span<std::byte>> MemberState::regions() {
  ByRegion<std::span<std::byte>> result;
  result[Storage::weights] = std::as_writable_bytes(std::span(weights));
  result[Storage::statistics] = std::as_writable_bytes(std::span(statistics));
  result[Storage::first_moments] = std::as_writable_bytes(std::span(first_moments));
  result[Storage::second_moments] = std::as_writable_bytes(std::span(second_moments));
  result[Storage::scalars] = std::as_writable_bytes(std::span(scalars));
  result[Storage::cursor] = std::as_writable_bytes(std::span(&cursor, 1));
  result[Storage::optimizer] = std::as_writable_bytes(std::span(&optimizer, 1));
  result[Storage::segments] = std::as_writable_bytes(std::span(segments));
  result[Storage::results] = std::as_writable_bytes(std::span(results));
  return result;
}

void check_regions(MemberState& member, const Plan& plan) {
  const auto regions = member.regions();
  for (std::size_t i = 0; i < kRegionCount; ++i) {
    const auto storage = static_cast<Storage>(i);
    if (storage == Storage::temporary || storage == Storage::gradients) continue;
    if (std::ssize(regions[storage]) < plan.bytes[storage])
      throw Error("a member's state does not fit its plan");
  }
}

Index pack_size(const Device& device, const Plan& plan, Index members, Index cap, int sharers) {
  const Index free = device.free_bytes();
  const Index host_free = io::free_memory();
  const Index alone = device.pack_bytes(plan, 1);
  // In training the host also holds the best weights, and two copies that are being validated.
  const Index copies = plan.mode == Mode::training ? 3 * plan.bytes[Storage::weights] : 0;
  if (!device.is_host()) require_room(alone, free, device.description());
  require_room(copies + (device.is_host() ? alone : plan.state_bytes()), host_free, "this machine");

  // Whatever the device, the members' state also lives in host memory.
  members =
      std::min(members, host_free / 2 / sharers / std::max<Index>(plan.state_bytes() + copies, 1));
  const Index room = device.is_host() ? free / sharers : free;
  Index fits = 1;
  Index too_many = (cap > 0 ? std::min(cap, members) : members) + 1;
  while (too_many - fits > 1) {
    const Index middle = (fits + too_many) / 2;
    (device.pack_bytes(plan, middle) <= room ? fits : too_many) = middle;
  }
  return fits;
}

double step_flops(const Plan& plan) {
  double total = 0;
  for (const Operation& operation : plan.operations)
    total += static_cast<double>(kernels::flops(operation.call));
  return total;
}

}  // namespace covey::engine
