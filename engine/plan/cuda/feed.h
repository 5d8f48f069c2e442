// Streams a plan's tables to a GPU that has no room for them.
//
// Row numbers are a function of the cursor, so the host gathers the batches of many steps ahead: a
// chunk. On the device each table is a ring of two chunks, one being read while the other is being
// filled. The step is the plan's own, but unshuffled, and walks a list of the ring's slots, so both
// paths run the same kernels on the same numbers as they would with resident tables.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/plan/cuda/memory.h"
#include "engine/plan/device.h"
#include "engine/plan/read_ahead.h"
#include "engine/plan/thread_pool.h"

namespace covey::engine {

class Feed {
 public:
  /// Throws if the plan reads a table other than by gathering its batch. The tables and the pool
  /// must outlive this.
  Feed(const Plan& plan, const std::vector<Table>& tables, ThreadPool& pool);

  /// What the device runs in the plan's place.
  const Plan& plan() const { return plan_; }

  /// The least device memory that so many members need.
  Index least_bytes(Index members) const { return bytes_for(2 * members * order_.batch); }

  /// Makes ready for a pack, with no more than `room` of device memory, and returns what it takes.
  /// It points the cursors at the rings.
  Index prepare(std::span<kernels::Cursor> cursors, Index room);
  /// Sets the rings up in that memory, and returns the tables' addresses.
  std::vector<const void*> place(std::byte* device);

  Index chunk_steps() const { return chunk_steps_; }
  /// Sends so many steps of a chunk, and makes the stream wait for them. All steps of the chunk two
  /// before must have ended.
  void supply(Index chunk, Index steps, const cuda::Stream& stream);

  /// Waits for its copies.
  void finish() const { cuda::synchronize(copies_); }

 private:
  /// Holds [2, chunk steps, orders, batch] rows.
  struct Ring {
    Index row_bytes = 0;
    Index offset = 0;
  };

  /// The two tables of a GatherImages.
  struct Images {
    Index ranges = 0;
    Index bytes = 0;
    Index offset = 0;  ///< Within a slot of the bytes' ring.
  };

  void add_images(const Operation& operation);
  Index bytes_for(Index slots) const;
  Index slots_per_step() const { return std::ssize(orders_) * order_.batch; }
  Index slots() const { return 2 * chunk_steps_ * slots_per_step(); }
  std::byte* staged(Index table, Index slot) const;
  void write_list() const;
  void gather(const kernels::Cursor& cursor, Index first_slot) const;
  void gather_images(const Images& images, std::span<const std::int32_t> rows,
                     Index first_slot) const;

  Plan plan_;
  const std::vector<Table>& tables_;
  ThreadPool& pool_;
  ReadAhead read_ahead_;
  kernels::BatchOrder order_;
  Index list_table_ = 0;
  std::vector<Operation> gathers_;
  std::vector<Images> images_;
  std::map<Index, Ring> rings_;  ///< By the table's number. The list is one too.

  /// Members that draw the same batches, as those of one fold and seed do, share a cursor here.
  std::vector<kernels::Cursor> orders_;
  Index chunk_steps_ = 1;
  GrowingBuffer pinned_{cuda::allocate_pinned};
  std::byte* host_ = nullptr;
  std::byte* device_ = nullptr;
  cuda::Stream copies_ = cuda::make_stream();
  cuda::Event copied_ = cuda::make_event();
};

}  // namespace covey::engine
