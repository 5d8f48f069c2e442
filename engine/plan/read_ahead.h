// Keeps steps from stalling on images that lie in a mapped file, and times what stalls remain.
//
// A batch is a function of the cursor, so the rows of coming steps are known. Their pages are asked
// for some steps early, and the system reads them while the thread computes.
#pragma once

#include <span>
#include <vector>

#include "engine/plan/plan.h"

namespace covey::engine {

/// Any number of threads may use one at once. For a plan that reads no mapped file it does nothing.
class ReadAhead {
 public:
  /// The tables' data must outlive this.
  ReadAhead(const Plan& plan, const std::vector<Table>& tables);

  /// Asks for the rows of the steps that start at the cursor.
  void begin(const kernels::Cursor& cursor) const;

  /// Asks for one more step's rows, and waits for those of the cursor's own. Returns the seconds.
  double await(const kernels::Cursor& cursor) const;

 private:
  struct Source {
    kernels::ImageWindow window;
    const kernels::ImageRange* ranges;
    const std::byte* bytes;
  };

  using Bytes = std::span<const std::byte>;
  std::vector<Bytes> windows_of(kernels::Cursor cursor, Index steps_later) const;

  kernels::BatchOrder order_;
  const void* list_ = nullptr;
  std::vector<Source> sources_;
  Index steps_ahead_ = 0;
};

}  // namespace covey::engine
