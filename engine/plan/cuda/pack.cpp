// Laying a pack out, and staging its members' state through pinned memory.
#include "engine/plan/cuda/pack.h"

#include <algorithm>
#include <cstring>

namespace covey::engine {
namespace {

/// Pinning is slow and takes memory from the whole machine, so a huge pack goes in several copies.
constexpr Index kMostStagedBytes = 128 << 20;

constexpr std::array kStateRegions{
    Storage::weights,        Storage::statistics, Storage::first_moments,
    Storage::second_moments, Storage::scalars,    Storage::cursor,
    Storage::optimizer,      Storage::segments,   Storage::results};
static_assert(kStateRegions.size() + 2 == kRegionCount);

}  // namespace

PackLayout::PackLayout(const CudaStep& step, Index members) : plan_(step.plan), members_(members) {
  for (const Storage storage : kStateRegions) {
    offsets_[storage] = state_stride_;
    state_stride_ += aligned(plan_.bytes[storage]);
  }
  if (step.single_launch) return;
  gradient_stride_ = aligned(plan_.bytes[Storage::gradients]);
  temporary_stride_ = aligned(plan_.bytes[Storage::temporary]);
  workspace_bytes_ = step.workspace_bytes(members);
}

ByRegion<kernels::Operand> PackLayout::regions(std::byte* arena) const {
  ByRegion<kernels::Operand> result;
  for (const Storage storage : kStateRegions) {
    if (plan_.bytes[storage] > 0) result[storage] = {arena + offsets_[storage], state_stride_};
  }
  if (gradient_stride_ > 0)
    result[Storage::gradients] = {arena + gradients_offset(), gradient_stride_};
  if (temporary_stride_ > 0)
    result[Storage::temporary] = {arena + temporaries_offset(), temporary_stride_};
  return result;
}

Index PackLayout::members_per_copy() const {
  return std::clamp<Index>(kMostStagedBytes / state_stride_, 1, members_);
}

void PackLayout::borrow(std::span<MemberState* const> members,
                        std::span<const kernels::Cursor> cursors, DeviceMemory& memory,
                        ThreadPool& pool, const cuda::Stream& stream) const {
  std::byte* arena = memory.arena.reserve(bytes());
  std::byte* staged = memory.staging.reserve(members_per_copy() * state_stride_);
  for (Index first = 0; first < members_; first += members_per_copy()) {
    if (first > 0) cuda::synchronize(stream);
    const Index count = std::min(members_per_copy(), members_ - first);
    pool.for_each(count, [&](Index i, int /*thread*/) {
      const auto own = members[first + i]->regions();
      std::byte* block = staged + i * state_stride_;
      for (const Storage storage : kStateRegions)
        std::copy_n(own[storage].data(), plan_.bytes[storage], block + offsets_[storage]);
      std::memcpy(block + offsets_[Storage::cursor], &cursors[first + i],
                  plan_.bytes[Storage::cursor]);
    });
    cuda::upload(arena + first * state_stride_, staged, count * state_stride_, stream);
  }
  if (gradient_stride_ > 0)
    cuda::clear(arena + gradients_offset(), members_ * gradient_stride_, stream);
}

void PackLayout::hand_back(std::span<MemberState* const> members, DeviceMemory& memory,
                           ThreadPool& pool, const cuda::Stream& stream) const {
  const std::byte* arena = memory.arena.reserve(bytes());
  std::byte* staged = memory.staging.reserve(members_per_copy() * state_stride_);
  for (Index first = 0; first < members_; first += members_per_copy()) {
    const Index count = std::min(members_per_copy(), members_ - first);
    cuda::download(staged, arena + first * state_stride_, count * state_stride_, stream);
    cuda::synchronize(stream);
    pool.for_each(count, [&](Index i, int /*thread*/) {
      MemberState& member = *members[first + i];
      const kernels::Cursor before = member.cursor;
      const auto own = member.regions();
      for (const Storage storage : kStateRegions) {
        std::copy_n(staged + i * state_stride_ + offsets_[storage], plan_.bytes[storage],
                    own[storage].data());
      }
      member.cursor.list_begin = before.list_begin;
      member.cursor.list_count = before.list_count;
    });
  }
}

}  // namespace covey::engine
