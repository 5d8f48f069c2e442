// Jittering images and boxes, and the region loss.
//
// A tile of images is some lines of one row. Two of the image's lines are blended in one flat run,
// and the pixels are then picked from that. A tile of the loss is some predictions.
#include <numeric>

#include "kernels/cpu/families.h"
#include "kernels/detection_steps.h"

namespace covey::kernels::cpu {
namespace {

using detection::Taps;

constexpr Index kPredictionsPerTile = 256;

Index jittered_lines(const JitterImages& args) {
  return rows_per_tile(args.window.positions * args.channels);
}
Index tiles_per_image(const JitterImages& args) {
  return ceil_div(args.window.lines, jittered_lines(args));
}

/// The scratch holds each position's taps, and then the blended line.
void jitter_images(const JitterImages& args, Index tile, std::byte* scratch) {
  const JitterWindow& window = args.window;
  const Index row = tile / tiles_per_image(args);
  const Range lines = tile_range(tile % tiles_per_image(args), jittered_lines(args), window.lines);
  const JitterDraw draw = window.draw(*args.cursor.data(), row);
  const auto channels = static_cast<int>(args.channels);
  const Index width = window.positions * channels;
  auto* taps = reinterpret_cast<Taps*>(scratch);
  auto* blended = reinterpret_cast<float*>(taps + window.positions);
  for (std::int32_t p = 0; p < window.positions; ++p) taps[p] = detection::taps_of(draw.across, p);

  const float* image = args.x.data() + row * window.lines * width;
  for (Index line = lines.begin; line < lines.end; ++line) {
    const Taps down = detection::taps_of(draw.down, static_cast<std::int32_t>(line));
    const float* upper = image + down.first * width;
    const float* lower = image + down.second * width;
    for (Index i = 0; i < width; ++i) {
      blended[i] = down.first_weight * upper[i] + down.second_weight * lower[i];
    }
    float* y = args.y.data() + (row * window.lines + line) * width;
    for (Index p = 0; p < window.positions; ++p, y += channels) {
      const Taps across = taps[p];
      const auto sample = [&](int channel) {
        return across.first_weight * blended[across.first * channels + channel] +
               across.second_weight * blended[across.second * channels + channel];
      };
      detection::color_pixel(draw, args.normal.data(), channels, down.cover() * across.cover(),
                             sample, y);
    }
  }
}

void jitter_boxes(const JitterBoxes& args, Index /*tile*/, std::byte* /*scratch*/) {
  for (Index row = 0; row < args.batch; ++row) {
    const JitterDraw draw = args.window.draw(*args.cursor.data(), row);
    for (Index slot = row * args.slots; slot < (row + 1) * args.slots; ++slot) {
      detection::move_box(draw, args.boxes.data() + slot * BoxField::count,
                          args.moved.data() + slot * BoxField::count);
    }
  }
}

Index prediction_tiles(const RegionShape& shape) {
  return ceil_div(shape.predictions(), kPredictionsPerTile);
}

void region_targets(const RegionTargets& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, kPredictionsPerTile, args.shape.predictions());
  for (Index i = begin; i < end; ++i) detection::find_target(args, 0, i);
}

/// Leaves the tile's sum in shared memory.
void sum_region_losses(const RegionLoss& args, Index tile, Memory memory) {
  const auto [begin, end] = tile_range(tile, kPredictionsPerTile, args.shape.predictions());
  double sum = 0;
  for (Index i = begin; i < end; ++i) sum += detection::loss_of(args, 0, i);
  reinterpret_cast<double*>(memory.shared)[tile] = sum;
}

void average_region_losses(const RegionLoss& args, Index /*tile*/, Memory memory) {
  const auto* sums = reinterpret_cast<const double*>(memory.shared);
  const double total = std::accumulate(sums, sums + prediction_tiles(args.shape), 0.0);
  *args.loss.data() = static_cast<float>(total / static_cast<double>(args.shape.rows));
}

void region_loss_gradient(const RegionLossGradient& args, Index tile, std::byte* /*scratch*/) {
  const auto [begin, end] = tile_range(tile, kPredictionsPerTile, args.shape.predictions());
  for (Index i = begin; i < end; ++i) detection::find_gradient(args, 0, i);
}

}  // namespace

Kernel kernel_for(const JitterImages& args) {
  return kernel<jitter_images>(
      args.batch * tiles_per_image(args),
      args.window.positions * (Index{sizeof(Taps)} + args.channels * kFloatBytes));
}

Kernel kernel_for(const JitterBoxes& /*args*/) { return kernel<jitter_boxes>(); }

Kernel kernel_for(const RegionTargets& args) {
  return kernel<region_targets>(prediction_tiles(args.shape));
}

Kernel kernel_for(const RegionLoss& args) {
  const Index tiles = prediction_tiles(args.shape);
  return {{pass<sum_region_losses>(tiles), pass<average_region_losses>()},
          0,
          tiles * Index{sizeof(double)}};
}

Kernel kernel_for(const RegionLossGradient& args) {
  return kernel<region_loss_gradient>(prediction_tiles(args.shape));
}

}  // namespace covey::kernels::cpu
