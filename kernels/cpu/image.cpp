// Gathering images, and adding noise.
//
// A tile of the batch is some lines. Their pixels are first arranged in the scratch as they are
// stored, which settles the crop, the flip and the turn. One flat run of vectors then makes floats.
#include <cstring>
#include <numbers>

#include "kernels/cpu/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/image.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kSamplesPerTile = 4096;

Index lines_per_tile(const GatherImages& args) {
  return ceil_div(kSamplesPerTile, args.window.positions * args.channels);
}

/// The scratch holds the gains, the offsets and then the pixels. The first two go on round the
/// channels for a vector more, so that a vector may start at any channel.
Index cycle_length(const GatherImages& args) { return args.channels + kLanes; }

/// Narrows `range` to the p for which start + p * step is from 0 to size - 1. A step is -1, 0 or 1.
Range inside(Range range, Index start, Index step, Index size) {
  if (step == 0) return start >= 0 && start < size ? range : Range{};
  const Index first = step > 0 ? -start : start - size + 1;
  return {std::max(range.begin, first), std::min(range.end, first + size)};
}

template <Index Bytes>
void copy_pixels(const std::uint8_t* HWY_RESTRICT from, Index step, Index count,
                 std::uint8_t* HWY_RESTRICT to) {
  for (Index p = 0; p < count; ++p) std::memcpy(to + p * Bytes, from + p * step, Bytes);
}

/// Packs pixels of so many bytes that lie `step` bytes apart.
void copy_pixels(const std::uint8_t* from, Index step, Index count, Index bytes, std::uint8_t* to) {
  if (step == bytes) {
    std::memcpy(to, from, count * bytes);
  } else if (bytes == 1) {
    copy_pixels<1>(from, step, count, to);
  } else if (bytes == 2) {
    copy_pixels<2>(from, step, count, to);
  } else if (bytes == 3) {
    copy_pixels<3>(from, step, count, to);
  } else {
    for (Index p = 0; p < count; ++p) std::memcpy(to + p * bytes, from + p * step, bytes);
  }
}

/// Some lines of one row's window, in the image's own depth and channels.
void arrange(const GatherImages& args, Index row, const ImageRange& image, Range lines,
             std::uint8_t* to) {
  const Placement at = args.window.place(*args.cursor.data(), row, image);
  const Index positions = args.window.positions;
  const Index bytes = Index{image.channels} * image.sample_bytes;
  const Index step =
      (Index{at.line_by_position} * image.positions + at.position_by_position) * bytes;
  std::memset(to, 0, lines.size() * positions * bytes);
  for (Index l = lines.begin; l < lines.end; ++l, to += positions * bytes) {
    const Index line = at.line + l * at.line_by_line;
    const Index position = at.position + l * at.position_by_line;
    Range seen = inside({0, positions}, line, at.line_by_position, image.lines);
    seen = inside(seen, position, at.position_by_position, image.positions);
    if (seen.size() <= 0) continue;
    const Index first =
        image.start + (line * image.positions + position) * bytes + seen.begin * step;
    copy_pixels(args.table.data() + first, step, seen.size(), bytes, to + seen.begin * bytes);
  }
}

/// A whole vector of samples.
template <class Sample>
HWY_INLINE Vector load_samples(const Sample* from) {
  if constexpr (std::is_same_v<Sample, float>) {
    return load(from);
  } else {
    const hn::Rebind<Sample, Floats> tag;
    return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, hn::LoadU(tag, from)));
  }
}

/// y = read(i, count) * unit * gain + offset, for `size` elements that start at channel 0.
template <class Read>
HWY_INLINE void normalize(const GatherImages& args, const float* gains, float unit, Index size,
                          float* y, const Read& read) {
  const float* offsets = gains + cycle_length(args);
  const Index channels = args.channels;
  const Index advance = kLanes % channels;
  Index channel = 0;
  for_each_vector(0, size, [&](Index i, Index count) HWY_ATTR {
    const Vector value = hn::Mul(read(i, count), splat(unit));
    store(hn::MulAdd(value, load(gains + channel), load(offsets + channel)), y + i, count);
    channel += channel + advance < channels ? advance : advance - channels;
  });
}

template <class Sample>
void convert(const GatherImages& args, const ImageRange& image, const float* gains, Index pixels,
             float* y) {
  const auto* samples = reinterpret_cast<const Sample*>(gains + 2 * cycle_length(args));
  const Index size = pixels * args.channels;
  if (image.channels == args.channels) {
    return normalize(args, gains, image.unit(), size, y,
                     [=](Index i, Index /*count*/) HWY_ATTR { return load_samples(samples + i); });
  }
  if (image.channels == 1) {
    for (Index p = 0; p < pixels; ++p)
      std::fill_n(y + p * args.channels, args.channels, samples[p]);
  } else {
    for (Index p = 0; p < pixels; ++p, samples += 3) {
      y[p] = kGrayOfRed * samples[0] + kGrayOfGreen * samples[1] + kGrayOfBlue * samples[2];
    }
  }
  normalize(args, gains, image.unit(), size, y,
            [=](Index i, Index count) HWY_ATTR { return load(y + i, count); });
}

void gather_images(const GatherImages& args, Index tile, std::byte* scratch) {
  const ImageWindow& window = args.window;
  const Index cycle = cycle_length(args);
  auto* gains = reinterpret_cast<float*>(scratch);
  const float* normal = args.normal.data();
  for (Index i = 0, channel = 0; i < cycle; ++i) {
    gains[i] = normal != nullptr ? normal[channel] : 1;
    gains[cycle + i] = normal != nullptr ? normal[args.channels + channel] : 0;
    if (++channel == args.channels) channel = 0;
  }
  auto [stacked, end] = tile_range(tile, lines_per_tile(args), args.batch * window.lines);
  while (stacked < end) {
    const Index row = stacked / window.lines;
    const Range lines{stacked % window.lines, std::min(end - row * window.lines, window.lines)};
    const ImageRange image = args.ranges.data()[args.rows.data()[row]];
    arrange(args, row, image, lines, reinterpret_cast<std::uint8_t*>(gains + 2 * cycle));
    const auto to_floats = image.sample_bytes == 1   ? convert<std::uint8_t>
                           : image.sample_bytes == 2 ? convert<std::uint16_t>
                                                     : convert<float>;
    to_floats(args, image, gains, lines.size() * window.positions,
              args.y.data() + stacked * window.positions * args.channels);
    stacked += lines.size();
  }
}

constexpr Index kNoiseBlocks = kNoiseGroup / 4;
static_assert(kNoiseBlocks % kLanes == 0 && kSamplesPerTile % kNoiseGroup == 0);

/// The compiler runs the shared Philox on a vector of counters.
void add_noise(const AddNoise& args, Index tile, std::byte* scratch) {
  constexpr Index kBlocks = kSamplesPerTile / 4;
  const auto [begin, end] = tile_range(tile, kSamplesPerTile, args.count);
  const Index blocks = round_up(end - begin, kNoiseGroup) / 4;
  const Cursor cursor = *args.cursor.data();
  const std::uint32_t stream = args.stream;
  const auto first_block = static_cast<std::uint32_t>(begin / 4);
  auto* units = reinterpret_cast<float*>(scratch);  // [4, kBlocks]
  for (Index block = 0; block < blocks; ++block) {
    const RandomBlock words =
        noise_words(cursor, stream, first_block + static_cast<std::uint32_t>(block));
    for (Index word = 0; word < 4; ++word) units[word * kBlocks + block] = open_unit(words[word]);
  }

  const Vector deviation = splat(*args.deviation.data());
  const float* x = args.x.data();
  float* y = args.y.data();
  const auto add = [=, last = end](Index i, Vector radius, Vector wave) HWY_ATTR {
    const Index count = std::min(last - i, kLanes);
    if (count > 0) store(hn::MulAdd(radius, wave, load(x + i, count)), y + i, count);
  };
  for (Index word = 0; word < 4; word += 2) {
    for (Index block = 0; block < blocks; block += kLanes) {
      const float* unit = units + word * kBlocks + block;
      const Vector radius =
          hn::Mul(deviation, hn::Sqrt(hn::Mul(splat(-2), hn::Log(kFloats, load(unit)))));
      const Vector angle = hn::Mul(splat(2 * std::numbers::pi_v<float>), load(unit + kBlocks));
      const Index i =
          begin + block / kNoiseBlocks * kNoiseGroup + word * kNoiseBlocks + block % kNoiseBlocks;
      add(i, radius, hn::Cos(kFloats, angle));
      add(i + kNoiseBlocks, radius, hn::Sin(kFloats, angle));
    }
  }
}

Kernel choose_gather_images(const GatherImages& args) {
  // An image may have three channels of floats where the batch has one.
  const Index samples =
      lines_per_tile(args) * args.window.positions * std::max<Index>(args.channels, 3);
  return kernel<gather_images>(ceil_div(args.batch * args.window.lines, lines_per_tile(args)),
                               (2 * cycle_length(args) + samples + kLanes) * kFloatBytes);
}
Kernel choose_add_noise(const AddNoise& args) {
  return kernel<add_noise>(ceil_div(args.count, kSamplesPerTile), kSamplesPerTile * kFloatBytes);
}

}  // namespace
}  // namespace covey::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels::cpu {
COVEY_EXPORT(GatherImages, choose_gather_images)
COVEY_EXPORT(AddNoise, choose_add_noise)
}  // namespace covey::kernels::cpu
#endif
