// Makes images on all threads and lays them end to end, in order and in bounded memory.
#include "io/sets/rows.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <utility>

#include "io/checksum.h"

namespace covey::io {
namespace {

// A round ends at whichever of these comes first, once each thread has finished its image.
constexpr std::int64_t kRoundRows = 4096;
constexpr std::int64_t kRoundBytes = 16 << 20;
constexpr std::chrono::milliseconds kRoundTime{250};

constexpr std::size_t kSinkBytes = 1 << 20;
constexpr int kFailuresNamed = 5;

struct MadeRow {
  ImageRow row{};
  std::uint64_t fingerprint = 0;
};

/// Makes some rows from `first` on, and at least one. A thread claims the next row, whichever
/// index it was dealt, so that those made leave no gap wherever the round ends.
std::vector<MadeRow> make_round(std::int64_t first, std::int64_t count,
                                const std::function<ImageRow(std::int64_t)>& make,
                                const Services& services) {
  std::vector<MadeRow> made(std::min(kRoundRows, count - first));
  std::atomic<std::int64_t> claimed = 0;
  std::atomic<std::int64_t> held = 0;
  const auto deadline = std::chrono::steady_clock::now() + kRoundTime;
  services.for_each(std::ssize(made), [&](std::int64_t) {
    if (claimed > 0 && (held > kRoundBytes || std::chrono::steady_clock::now() > deadline)) return;
    const std::int64_t index = claimed++;
    made[index].row = make(first + index);
    const Image& image = made[index].row.image;
    made[index].fingerprint = fingerprint(image.format, image.samples);
    held += std::ssize(image.samples);
  });
  made.resize(claimed);
  return made;
}

}  // namespace

std::uint64_t fingerprint(const ImageFormat& format, std::span<const std::byte> samples) {
  const std::array sizes{format.height, format.width, format.channels, format.sample_bytes};
  return checksum(samples, checksum(std::as_bytes(std::span(sizes))));
}

ImageRow sized_row(Image image, ImageSize size) {
  if (size == ImageSize{} || size == ImageSize{image.format.height, image.format.width}) {
    return {.image = std::move(image)};
  }
  return {.image = resized(image.format, image.samples, size.height, size.width), .resized = true};
}

ImageSize common_size(std::vector<ImageSize> sizes, ImageSize most) {
  std::ranges::sort(sizes, {}, [](ImageSize size) {
    return std::pair(std::int64_t{size.height} * size.width, size.height);
  });
  // Of several that are as common, the one in the middle by area.
  std::vector<ImageSize> commonest;
  std::ptrdiff_t most_often = 0;
  for (auto run = sizes.begin(), end = run; run != sizes.end(); run = end) {
    while (end != sizes.end() && *end == *run) ++end;
    if (end - run > most_often) commonest.clear();
    most_often = std::max(most_often, end - run);
    if (end - run == most_often) commonest.push_back(*run);
  }
  const ImageSize size = commonest[commonest.size() / 2];
  if (most == ImageSize{}) return size;
  const double scale =
      std::min({1.0, 1.0 * most.height / size.height, 1.0 * most.width / size.width});
  const auto scaled = [scale](std::int32_t side) {
    return std::max(1, static_cast<std::int32_t>(std::lround(side * scale)));
  };
  return {scaled(size.height), scaled(size.width)};
}

PackedRows pack_rows(std::int64_t count, const std::function<ImageRow(std::int64_t)>& make,
                     const ByteSink& sink, const Services& services) {
  PackedRows rows;
  rows.entries.reserve(count);
  rows.fingerprints.reserve(count);
  std::vector<std::byte> pending;
  std::int64_t end = 0;
  int failures = 0;
  while (std::ssize(rows.entries) < count) {
    services.progress("decode", std::ssize(rows.entries), count);
    for (const MadeRow& made : make_round(std::ssize(rows.entries), count, make, services)) {
      const Image& image = made.row.image;
      for (; end % std::max(1, image.format.sample_bytes) != 0; ++end) pending.emplace_back();
      rows.entries.push_back({.start = end, .format = image.format});
      rows.fingerprints.push_back(made.fingerprint);
      rows.resized.push_back(made.row.resized ? 1 : 0);
      if (!made.row.failure.empty() && failures++ < kFailuresNamed) {
        rows.failures += "\n  " + made.row.failure;
      }
      end += std::ssize(image.samples);
      if (pending.size() + image.samples.size() <= kSinkBytes) {
        pending.insert(pending.end(), image.samples.begin(), image.samples.end());
        continue;
      }
      sink(pending);
      pending.clear();
      sink(image.samples);
    }
  }
  sink(pending);
  services.progress("decode", count, count);
  return rows;
}

LoadedImages loaded_images(PackedRows rows, Bytes bytes) {
  return {.set = {.bytes = std::move(bytes.data),
                  .byte_count = bytes.size,
                  .mapped = bytes.mapped,
                  .entries = std::move(rows.entries),
                  .fingerprints = std::move(rows.fingerprints)},
          .resized = std::ranges::count(rows.resized, 1)};
}

}  // namespace covey::io
