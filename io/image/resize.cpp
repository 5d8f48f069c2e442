// Resizes a picture with a triangle filter.
//
// Each row of the result is made down the columns first. That pass reads every source sample, and
// is a weighted sum of whole rows, which vectorises. The pass along the row then has only the
// result's rows to do, and nothing is kept between them but one row of floats.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/image/codecs.h"

namespace covey::io {
namespace {

/// The weights of the source pixels in each pixel of the result, along one axis.
class TriangleFilter {
 public:
  struct Taps {
    std::int64_t first;              ///< The source pixel of the first weight.
    std::span<const float> weights;  ///< They add up to 1.
  };

  TriangleFilter(std::int64_t from, std::int64_t to) {
    const double scale = static_cast<double>(from) / static_cast<double>(to);
    const double radius = std::max(scale, 1.0);
    for (std::int64_t i = 0; i < to; ++i) {
      const double centre = (static_cast<double>(i) + 0.5) * scale - 0.5;
      const auto first = std::max<std::int64_t>(std::llround(std::floor(centre - radius)) + 1, 0);
      const auto end = std::min<std::int64_t>(std::llround(std::ceil(centre + radius)), from);
      const auto weight = [&](std::int64_t source) {
        return radius - std::abs(static_cast<double>(source) - centre);
      };
      double total = 0;
      for (std::int64_t source = first; source < end; ++source) total += weight(source);
      for (std::int64_t source = first; source < end; ++source) {
        weights_.push_back(static_cast<float>(weight(source) / total));
      }
      firsts_.push_back(first);
      starts_.push_back(weights_.size());
    }
  }

  Taps operator[](std::size_t i) const {
    return {firsts_[i], std::span(weights_).subspan(starts_[i], starts_[i + 1] - starts_[i])};
  }
  std::size_t size() const { return firsts_.size(); }

 private:
  std::vector<std::int64_t> firsts_;
  std::vector<std::size_t> starts_{0};
  std::vector<float> weights_;
};

template <typename Sample>
void blend_rows(const std::byte* samples, TriangleFilter::Taps taps, std::span<float> row) {
  const std::int64_t length = std::ssize(row);
  std::int64_t start = taps.first * length;
  std::ranges::fill(row, 0.0F);
  for (const float weight : taps.weights) {
    for (std::int64_t i = 0; i < length; ++i) {
      row[i] += weight * static_cast<float>(load_sample<Sample>(samples, start + i));
    }
    start += length;
  }
}

/// How many channels of a pixel are summed together, as one vector. Those past its last channel
/// are overwritten by the next pixel, and both rows have this much room to spare at their end.
constexpr std::size_t kBlendLanes = 4;

void blend_columns(const float* row, const TriangleFilter& filter, std::size_t channels,
                   float* result) {
  for (std::size_t x = 0; x < filter.size(); ++x) {
    const auto [first, weights] = filter[x];
    for (std::size_t channel = 0; channel < channels; channel += kBlendLanes) {
      std::array<float, kBlendLanes> sums{};
      const float* source = row + first * channels + channel;
      for (const float weight : weights) {
        for (std::size_t i = 0; i < kBlendLanes; ++i) sums[i] += weight * source[i];
        source += channels;
      }
      std::ranges::copy(sums, result + x * channels + channel);
    }
  }
}

}  // namespace

Image resized(const ImageFormat& format, std::span<const std::byte> samples, std::int32_t height,
              std::int32_t width) {
  check_samples(format, samples.size());
  if (height < 1 || width < 1) {
    throw Error(fmt::format("an image cannot be resized to [{}, {}]", height, width));
  }
  if (height == format.height && width == format.width) {
    return {format, {samples.begin(), samples.end()}};
  }
  const TriangleFilter down(format.height, height);
  const TriangleFilter across(format.width, width);
  const std::int64_t source_length = std::int64_t{format.width} * format.channels;
  const std::int64_t length = std::int64_t{width} * format.channels;
  std::vector<float> source_row(source_length + kBlendLanes);
  std::vector<float> row(length + kBlendLanes);

  Image image = black_image({height, width, format.channels, format.sample_bytes});
  with_white(format, [&, length]<typename Sample>(Sample white) {
    std::byte* const result = image.samples.data();
    const float* const values = row.data();
    // Rounding in a long sum can carry an integer past white.
    const float most = std::is_integral_v<Sample> ? white : INFINITY;
    for (std::int64_t y = 0; y < height; ++y) {
      blend_rows<Sample>(samples.data(), down[y], std::span(source_row).first(source_length));
      blend_columns(source_row.data(), across, format.channels, row.data());
      for (std::int64_t i = 0; i < length; ++i) {
        store_sample(result, y * length + i, nearest_sample<Sample>(std::min(values[i], most)));
      }
    }
  });
  return image;
}

}  // namespace covey::io
