// Gathering batches on the host, ahead of the device.
#include "engine/plan/cuda/feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "kernels/cpu/cpu.h"

namespace covey::engine {
namespace {

using kernels::BaseRange;
using kernels::Cursor;
using kernels::ImageRange;

/// Enough for a copy to reach the bus's full speed.
constexpr Index kMostRingBytes = 64 << 20;

Index table_of(const Operation& operation, std::size_t operand) {
  return operation.operands[operand]->offset;
}

bool same_batches(const Cursor& a, const Cursor& b) {
  return a.step == b.step && a.order_key == b.order_key && a.list_begin == b.list_begin &&
         a.list_count == b.list_count;
}

std::span<const ImageRange> images_of(const Table& table) {
  return {static_cast<const ImageRange*>(table.data.get()), table.bytes / sizeof(ImageRange)};
}

/// Members that draw the same rows crop them differently, so all lines are read.
Plan with_whole_images(Plan plan, const std::vector<Table>& tables) {
  for (Operation& operation : plan.operations) {
    auto* gather = std::get_if<kernels::GatherImages>(&operation.call);
    if (gather == nullptr) continue;
    for (const ImageRange& image : images_of(tables[table_of(operation, 1)]))
      gather->window.lines = std::max<Index>(gather->window.lines, image.lines);
  }
  return plan;
}

}  // namespace

Feed::Feed(const Plan& plan, const std::vector<Table>& tables, ThreadPool& pool)
    : plan_(plan),
      tables_(tables),
      pool_(pool),
      read_ahead_(with_whole_images(plan, tables), tables) {
  std::optional<Location> rows;
  for (Operation& operation : plan_.operations) {
    const auto in_table = [](const auto& at) { return at && at->storage == Storage::table; };
    if (std::ranges::none_of(operation.operands, in_table)) continue;
    const bool of_batch = rows && operation.operands[0] == rows;
    auto* draw = std::get_if<kernels::BatchRows>(&operation.call);
    const auto* reals = std::get_if<kernels::GatherRows>(&operation.call);
    const auto* bases = std::get_if<kernels::GatherBases>(&operation.call);
    const auto* images = std::get_if<kernels::GatherImages>(&operation.call);
    if (draw != nullptr && !rows) {
      order_ = draw->order;
      draw->order = {.batch = order_.batch};
      list_table_ = table_of(operation, 1);
      rings_[list_table_] = {sizeof(std::int32_t)};
      rows = operation.operands[2];
    } else if (reals != nullptr && of_batch) {
      rings_[table_of(operation, 1)] = {reals->width * Index{sizeof(float)}};
      gathers_.push_back(operation);
    } else if (bases != nullptr && of_batch) {
      rings_[table_of(operation, 1)] = {sizeof(BaseRange)};
      rings_[table_of(operation, 2)] = {bases->positions};
      gathers_.push_back(operation);
    } else if (images != nullptr && of_batch && !in_table(operation.operands[4])) {
      add_images(operation);
    } else {
      throw Error(fmt::format("the data does not fit the GPU, and {} cannot read it from a stream",
                              kernels::name(operation.call)));
    }
  }
}

/// A slot holds the largest image of the table, or of each where tables share their bytes.
void Feed::add_images(const Operation& operation) {
  const Index ranges = table_of(operation, 1);
  if (rings_.contains(ranges)) return;  // Gathered twice, but sent once.
  rings_[ranges] = {sizeof(ImageRange)};
  Index largest = 0;
  for (const ImageRange& image : images_of(tables_[ranges]))
    largest = std::max(largest, image.bytes());
  Ring& bytes = rings_[table_of(operation, 2)];
  images_.push_back({ranges, table_of(operation, 2), bytes.row_bytes});
  bytes.row_bytes += kernels::round_up(largest, sizeof(float));
}

Index Feed::bytes_for(Index slots) const {
  Index total = 0;
  for (const auto& [table, ring] : rings_) total += slots * ring.row_bytes + kDeviceAlignment;
  return total;
}

Index Feed::prepare(std::span<Cursor> cursors, Index room) {
  orders_.clear();
  std::vector<Index> order_of;
  for (const Cursor& cursor : cursors) {
    const auto known = std::ranges::find_if(
        orders_, [&](const Cursor& other) { return same_batches(cursor, other); });
    order_of.push_back(known - orders_.begin());
    if (known == orders_.end()) orders_.push_back(cursor);
  }
  for (const Cursor& order : orders_) read_ahead_.begin(order);
  const Index bytes_per_step = bytes_for(2 * slots_per_step()) - bytes_for(0);
  chunk_steps_ =
      std::max<Index>((std::min(room, kMostRingBytes) - bytes_for(0)) / bytes_per_step, 1);

  const Index list_count = 2 * chunk_steps_ * order_.batch;
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    cursors[i].list_begin = order_of[i] * list_count;
    cursors[i].list_count = list_count;
  }
  return bytes_for(slots());
}

std::vector<const void*> Feed::place(std::byte* device) {
  device_ = device;
  host_ = pinned_.reserve(bytes_for(slots()));
  std::vector<const void*> addresses(tables_.size());
  Index end = 0;
  for (auto& [table, ring] : rings_) {
    ring.offset = end;
    addresses.at(table) = device + end;
    end += aligned(slots() * ring.row_bytes);
  }
  write_list();
  // A kernel that fetches a batch ahead then finds ranges that lie within the ring.
  cuda::clear(device, end, copies_);
  const Ring& list = rings_.at(list_table_);
  cuda::upload(device + list.offset, host_ + list.offset, slots() * list.row_bytes, copies_);
  return addresses;
}

std::byte* Feed::staged(Index table, Index slot) const {
  const Ring& ring = rings_.at(table);
  return host_ + ring.offset + slot * ring.row_bytes;
}

/// A cursor's step picks its place in the list, and the steps since the start pick the slot.
void Feed::write_list() const {
  auto* list = reinterpret_cast<std::int32_t*>(staged(list_table_, 0));
  const Index period = 2 * chunk_steps_;
  for (Index order = 0; order < std::ssize(orders_); ++order) {
    for (Index step = 0; step < period; ++step) {
      const Index place = (order * period + (orders_[order].step + step) % period) * order_.batch;
      const Index slot = step * slots_per_step() + order * order_.batch;
      for (Index i = 0; i < order_.batch; ++i)
        list[place + i] = static_cast<std::int32_t>(slot + i);
    }
  }
}

void Feed::gather(const Cursor& cursor, Index first_slot) const {
  const auto source = [&](Index table) {
    return static_cast<const std::byte*>(tables_[table].data.get());
  };
  std::vector<std::int32_t> rows(order_.batch);
  const kernels::Call draw =
      kernels::BatchRows{.order = order_,
                         .cursor = {const_cast<Cursor*>(&cursor)},
                         .list = {const_cast<std::byte*>(source(list_table_))},
                         .rows = {rows.data()}};
  kernels::cpu::run(draw);

  for (const Operation& operation : gathers_) {
    const Index table = table_of(operation, 1);
    const Index row_bytes = rings_.at(table).row_bytes;
    std::byte* into = staged(table, first_slot);
    for (Index i = 0; i < order_.batch; ++i)
      std::memcpy(into + i * row_bytes, source(table) + rows[i] * row_bytes, row_bytes);

    const auto* sequences = std::get_if<kernels::GatherBases>(&operation.call);
    if (sequences == nullptr) continue;
    auto* ranges = reinterpret_cast<BaseRange*>(into);
    const Index bases = table_of(operation, 2);
    for (Index i = 0; i < order_.batch; ++i) {
      std::memcpy(staged(bases, first_slot + i), source(bases) + ranges[i].start, ranges[i].length);
      ranges[i].start = (first_slot + i) * sequences->positions;
    }
  }
  read_ahead_.await(cursor);
  for (const Images& images : images_) gather_images(images, rows, first_slot);
}

void Feed::gather_images(const Images& images, std::span<const std::int32_t> rows,
                         Index first_slot) const {
  const auto* source = static_cast<const std::byte*>(tables_[images.bytes].data.get());
  auto* ranges = reinterpret_cast<ImageRange*>(staged(images.ranges, first_slot));
  for (Index i = 0; i < order_.batch; ++i) {
    ranges[i] = images_of(tables_[images.ranges])[rows[i]];
    std::byte* into = staged(images.bytes, first_slot + i) + images.offset;
    std::memcpy(into, source + ranges[i].start, ranges[i].bytes());
    ranges[i].start = into - staged(images.bytes, 0);
  }
}

void Feed::supply(Index chunk, Index steps, const cuda::Stream& stream) {
  const Index first_slot = chunk % 2 * chunk_steps_ * slots_per_step();
  const Index orders = std::ssize(orders_);
  pool_.for_each(steps * orders, [&](Index batch, int /*thread*/) {
    Cursor cursor = orders_[batch % orders];
    cursor.step += chunk * chunk_steps_ + batch / orders;
    gather(cursor, first_slot + batch * order_.batch);
  });
  for (const auto& [table, ring] : rings_) {
    if (table == list_table_) continue;
    const Index offset = ring.offset + first_slot * ring.row_bytes;
    cuda::upload(device_ + offset, host_ + offset, steps * slots_per_step() * ring.row_bytes,
                 copies_);
  }
  cuda::record(copied_, copies_);
  cuda::wait(stream, copied_);
}

}  // namespace covey::engine
