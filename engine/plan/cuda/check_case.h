// The seeded case with which the start-up check runs a call, and how large it may be.
#pragma once

#include "engine/plan/cuda/memory.h"
#include "kernels/cases/case.h"
#include "kernels/cuda/runner.h"

namespace covey::engine {

/// Odd, so that a kernel that takes the rows of another tile does not find the same numbers.
inline constexpr Index kFewestRows = 3;

/// For a call of sketch_call(). With `whole`, its inputs are small whole numbers.
kernels::cases::Case case_for(const kernels::Call& call, bool whole = false);

Index total_bytes(const kernels::cases::Case& test);

/// What the float64 reference takes for a call, in units of a few milliseconds, rounded down.
Index reference_cost(const kernels::Call& call);

/// The size that counts the call's rows. Null if it has none, or if repeating them would not just
/// repeat its results or add them up.
Index* repeatable_rows(kernels::Call& call);

/// Whether the reference is quick for the fewest rows that can stand for the call's.
bool suits_reference(kernels::Call call);

/// The call itself if it can be checked quickly. Otherwise a smaller one, for which `own` chooses
/// the same code.
kernels::Call cut_down(kernels::Call call, const cuda::Chooser& own);

}  // namespace covey::engine
