// The product under all three passes of a convolution. Included once for each Highway target.
//
// One factor is read where it lies, an element at a time, through a list of rows and a list of
// runs. The other is packed into panels two vectors wide.
#if defined(COVEY_CPU_PANELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_CPU_PANELS_INL
#undef COVEY_CPU_PANELS_INL
#else
#define COVEY_CPU_PANELS_INL
#endif

#include <span>

#include "kernels/cpu/lookahead.h"
#include "kernels/cpu/product-inl.h"
#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {

inline constexpr Index kPanelWidth = 2 * kLanes;

/// The rows whose sums stay in registers. With 32 registers more would fit, but rows that lie a
/// multiple of 4 KiB apart would then evict each other from a cache of eight ways.
inline constexpr Index kBlockRows = HWY_ARCH_ARM_A64 || kLanes == 16 ? 8 : 6;

/// As many as the first-level cache has ways.
inline constexpr Index kRowsCopiedAtOnce = 8;

/// Some columns of some groups, as [groups, panels, rows, kPanelWidth]. The lanes past a group's
/// last column hold anything, and reach no result.
struct Panels {
  float* data = nullptr;
  Index groups = 1;
  Index columns = 0;  ///< Of each group.
  Index rows = 0;

  /// Odd in rows, so that the panels start in different cache sets.
  Index step() const { return (rows | 1) * kPanelWidth; }
  Index across() const { return ceil_div(columns, kPanelWidth); }
  Index floats() const { return groups * across() * step(); }
  float* of(Index group) const { return data + group * across() * step(); }
};

/// Rows of the panels: `count` of them, `step` apart.
struct PanelRows {
  Index first = 0;
  Index count = 0;
  Index step = 1;
};

/// Each row of `from` gives a row of all panels. In it, the groups start `group_step` apart.
void pack(Rows<const float> from, Index group_step, const Panels& panels, PanelRows rows);

/// The same where each row of `from` gives a column.
void pack_transposed(Rows<const float> from, Index group_step, const Panels& panels,
                     PanelRows rows);

/// Where a row of a product starts to read and to write, in floats.
struct RowStart {
  Index source = 0;
  Index result = 0;
};

/// Terms that follow each other both in a row's source and in the panels.
struct Run {
  Index source = 0;  ///< Floats from the row's start.
  Index panel_row = 0;
  Index length = 0;
};

/// A list of runs in memory that has room for them.
class Runs {
 public:
  Runs() = default;

  /// A run's terms lie `step` floats apart in the source.
  Runs(Run* memory, Index step) : first_(memory), end_(memory), step_(step) {}

  /// Lengthens the last run if this one continues it.
  void add(Run run) {
    if (end_ != first_ && end_[-1].source + end_[-1].length * step_ == run.source &&
        end_[-1].panel_row + end_[-1].length == run.panel_row) {
      end_[-1].length += run.length;
    } else if (run.length > 0) {
      *end_++ = run;
    }
  }

  const Run* begin() const { return first_; }
  const Run* end() const { return end_; }
  Index step() const { return step_; }

 private:
  Run* first_ = nullptr;
  Run* end_ = nullptr;
  Index step_ = 1;
};

/// For each row, result = bias + the sum over the runs of source * panel, in one group's columns.
struct PanelProduct {
  std::span<const RowStart> rows{};
  Runs runs{};
  const float* source = nullptr;
  float* result = nullptr;
  const float* bias = nullptr;
  bool accumulate = false;  ///< Adds that to what the result holds.
};

/// Each sum is one chain of multiply-adds in the order of the runs, wherever its row is listed.
/// Moves `ahead` on as it goes.
void multiply(const PanelProduct& product, const Panels& panels, Index group,
              Lookahead::Cursor& ahead);

/// The same for `groups` groups of one input and one output, with the vectors running across them.
/// The weights need no packing.
void multiply_depthwise(const PanelProduct& product, Rows<const float> weights, Index groups);

}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
