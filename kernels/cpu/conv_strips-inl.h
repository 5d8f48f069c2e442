// The order in which a convolution's tile visits its pixels. Included once for each Highway target.
#if defined(COVEY_CPU_CONV_STRIPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_CPU_CONV_STRIPS_INL
#undef COVEY_CPU_CONV_STRIPS_INL
#else
#define COVEY_CPU_CONV_STRIPS_INL
#endif

#include <array>

#include "kernels/cpu/conv_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {

/// Pixels that read the same taps.
struct Strip {
  std::array<RowStart, ConvTiling::kStripPixels> starts;
  Index size = 0;
  Runs runs;
  Lookahead memory;  ///< What they read and write.

  std::span<const RowStart> pixels() const { return {starts.data(), starts.data() + size}; }

  /// Adds `count` pixels, each `step` after the last.
  void add(RowStart first, RowStart step, Index count) {
    RowStart* to = starts.data() + size;
    size += count;
    for (Index i = 0; i < count; ++i) {
      to[i] = first;
      first = {first.source + step.source, first.result + step.result};
    }
  }

  void clear() {
    size = 0;
    memory.clear();
  }
};

/// Takes a tile's box through a slice of the depth. It calls visit(strip, ahead) one strip behind
/// the one that it gathers, so that the latter's memory can be fetched meanwhile.
template <class Visit>
class StripWalk {
 public:
  /// The tensors are given from the first channel that the tile reads and writes.
  StripWalk(const ConvTile& tile, Index channels, const float* source, const float* result,
            const Visit& visit)
      : tile_(tile), channels_(channels), source_(source), result_(result), visit_(visit) {}

  void run() {
    const Axis& lines = tile_.tiling.lines;
    const Axis& positions = tile_.tiling.positions;
    Rectangle rectangle{.down = {},
                        .across = {},
                        .line_distance = lines.tap_distance(),
                        .distance = positions.tap_distance()};
    Index number = 0;
    lines.for_each_stretch(tile_.box.lines, [&](const Stretch& down) HWY_ATTR {
      positions.for_each_stretch(tile_.box.positions, [&](const Stretch& across) HWY_ATTR {
        rectangle.down = down;
        rectangle.across = across;
        gather(rectangle, tile_.runs_of(rectangle, channels_, number++));
      });
    });
    advance();
  }

 private:
  static constexpr Index kManyTerms = 2048;

  void gather(const Rectangle& rectangle, const Runs& runs) {
    const ConvTiling& tiling = tile_.tiling;
    const Stretch& down = rectangle.down;
    const Stretch& across = rectangle.across;
    const Index reads = runs.begin() == runs.end() ? 0 : 1;
    // Pixels narrower than a cache line take few lines, and the processor follows deep ones itself.
    const bool fetches =
        reads == 1 && tiling.source_pitch >= 16 && channels_ * tiling.taps() < kManyTerms;
    const RowStart step{reads * tile_.source(0, 0, tiling.positions.stride),
                        tile_.result(0, 0, tiling.positions.phases)};
    for (Index row = tile_.box.rows.begin; row < tile_.box.rows.end; ++row) {
      for (Index i = 0; i < down.count; ++i) {
        RowStart first{
            reads * tile_.source(row, down.source + i * tiling.lines.stride, across.source),
            tile_.result(row, down.first + i * tiling.lines.phases, across.first)};
        for (Index left = across.count; left > 0;) {
          const Index count = std::min(left, most_pixels_ - next_->size);
          next_->runs = runs;
          next_->add(first, step, count);
          if (fetches) note_sources(rectangle, first.source, count);
          next_->memory.add(result_ + first.result, tile_.channels().size(), step.result, count);
          first = {first.source + count * step.source, first.result + count * step.result};
          left -= count;
          if (next_->size == most_pixels_) advance();
        }
      }
    }
    if (next_->size > 0) advance();
  }

  void note_sources(const Rectangle& rectangle, Index first, Index pixels) {
    const ConvTiling& tiling = tile_.tiling;
    const Index floats = (tile_.groups.size() - 1) * tiling.depth + channels_;
    const Index stride = tiling.positions.stride;
    const Index reach = (rectangle.across.taps - 1) * rectangle.distance;
    const Index pitch = (reach == 0 ? stride : 1) * tiling.source_pitch;
    const Index count = reach == 0 ? pixels : (pixels - 1) * stride + reach + 1;
    for (Index i = 0; i < rectangle.down.taps; ++i) {
      next_->memory.add(source_ + first + tile_.source(0, i * rectangle.line_distance, 0), floats,
                        pitch, count);
    }
  }

  void advance() {
    Lookahead::Cursor ahead = next_->memory.start();
    if (ready_->size > 0) visit_(*ready_, ahead);
    ahead.fetch_rest();
    std::swap(ready_, next_);
    next_->clear();
  }

  const ConvTile& tile_;
  Index channels_;
  const float* source_;
  const float* result_;
  const Visit& visit_;
  Index most_pixels_ = tile_.tiling.strip_pixels();
  std::array<Strip, 2> strips_;
  Strip* ready_ = strips_.data();
  Strip* next_ = strips_.data() + 1;
};

}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
