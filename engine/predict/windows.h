// Cuts an image into overlapping windows that give exactly what the whole image would.
#pragma once

#include <optional>
#include <vector>

#include "engine/graph/graph.h"

namespace covey::engine {

/// How many pixels away an input can still change an output. There is no answer unless the graph is
/// made of element-wise ops and of convolutions that keep the size.
std::optional<Index> reach_of(Tensor input, Tensor output);

/// A window along one axis, and the part of it whose outputs see nothing of its cut edges.
struct WindowSpan {
  Index begin = 0;
  Index size = 0;
  Index keep_begin = 0;
  Index keep_end = 0;
};

/// Windows of one size, as near `side` as the reach allows, whose kept parts tile the axis. Without
/// a reach there is one.
std::vector<WindowSpan> cut_axis(Index length, std::optional<Index> reach, Index side);

}  // namespace covey::engine
