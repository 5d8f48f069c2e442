// The size of a model's images, and their normalisation.
#include "engine/tasks/normal.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

/// Enough to know a mean and a deviation to about three digits.
constexpr Index kImagesToAverage = 4096;
constexpr Index kSamplesToAverage = 16 << 20;

std::vector<double> for_each_channel(const ResolvedSpec& spec, const char* key) {
  const Index channels = spec["data.channels"].integer();
  std::vector<double> values = reals_of(spec[key]);
  if (values.size() == 1) values.resize(channels, values.front());
  if (std::ssize(values) != channels) {
    spec.refuse(key, fmt::format("{} has {} numbers, but data.channels is {}", key, values.size(),
                                 channels));
  }
  return values;
}

/// Short enough to read in a spec.
double six_digits(double value) {
  if (value == 0) return 0;
  const double scale = std::pow(10, 5 - std::floor(std::log10(std::abs(value))));
  return std::round(value * scale) / scale;
}

/// Settles those of data.mean and data.std that are "auto", from an even spread of the images.
void settle_normal(const ImageRows& images, ResolvedSpec& spec) {
  if (!spec["data.mean"].is_text() && !spec["data.std"].is_text()) return;
  const Index channels = spec["data.channels"].integer();
  const Index rows = std::ssize(images.ranges);
  const Index area = Index{images.ranges.front().lines} * images.ranges.front().positions;
  const Index count =
      std::clamp<Index>(kSamplesToAverage / (area * channels), 1, std::min(rows, kImagesToAverage));
  std::vector<double> sums(channels);
  std::vector<double> squares(channels);
  for (Index i = 0; i < count; ++i) {
    const std::vector<float> values = pixels_of(images, i * rows / count, channels).values;
    for (const float* pixel = values.data(); pixel != values.data() + values.size();
         pixel += channels) {
      for (Index channel = 0; channel < channels; ++channel) {
        sums[channel] += pixel[channel];
        squares[channel] += double{pixel[channel]} * pixel[channel];
      }
    }
  }
  Value::List means;
  Value::List deviations;
  for (Index channel = 0; channel < channels; ++channel) {
    const double mean = sums[channel] / static_cast<double>(count * area);
    const double variance = squares[channel] / static_cast<double>(count * area) - mean * mean;
    means.emplace_back(six_digits(mean));
    deviations.emplace_back(variance > 1e-9 * mean * mean ? six_digits(std::sqrt(variance)) : 1.0);
  }
  if (spec["data.mean"].is_text()) spec.settle("data.mean", means);
  if (spec["data.std"].is_text()) spec.settle("data.std", deviations);
}

}  // namespace

std::vector<Key> sized_image_keys(const std::string& automatic_size) {
  using enum Key::Type;
  std::vector<Key> keys = shared_image_keys();
  // clang-format off
  keys.insert(keys.end(), {
    {.name = "data.size", .type = integers, .fallback = "auto", .min = 1, .max = 16384,
     .words = {"auto"},
     .help = "The side, or [height, width], that images are brought to; auto is " + automatic_size,
     .check = [](const Value& value) {
       return value.is_list() && value.list().size() > 2 ? "it takes a side, or [height, width]" : "";
     }},
    {.name = "data.mean", .type = reals, .fallback = "auto", .words = {"auto"},
     .help = "What is taken from each channel, with white at 1; auto is the training data's"},
    {.name = "data.std", .type = reals, .fallback = "auto", .min = 1e-30, .words = {"auto"},
     .help = "What each channel is then divided by"},
  });
  // clang-format on
  return keys;
}

io::ImageSize size_in(const ResolvedSpec& spec) {
  const std::vector<double> sides = reals_of(spec["data.size"]);
  return {static_cast<std::int32_t>(sides.front()), static_cast<std::int32_t>(sides.back())};
}

void settle_images(const Dataset& train, ResolvedSpec& spec) {
  const ImageRows& images = images_of(train);
  const kernels::ImageRange& first = images.ranges.front();
  if (spec["data.size"].is_text())
    spec.settle("data.size", Value::List{first.lines, first.positions});
  settle_channels(images, spec);
  check_channels(train, images, spec["data.channels"].integer());
  settle_normal(images, spec);
}

void assume_images(ResolvedSpec& spec, Index inputs_of_first_layer) {
  require(!spec["data.size"].is_text(),
          "the weights do not tell the size of their images; give it, as in --set data.size=32");
  if (spec["data.channels"].is_text()) spec.settle("data.channels", inputs_of_first_layer);
  if (spec["data.mean"].is_text()) spec.settle("data.mean", 0.0);
  if (spec["data.std"].is_text()) spec.settle("data.std", 1.0);
}

std::vector<double> normal_in(const ResolvedSpec& spec) {
  const Index channels = spec["data.channels"].integer();
  std::vector<double> normal(2 * channels);
  const std::vector<double> means = for_each_channel(spec, "data.mean");
  const std::vector<double> deviations = for_each_channel(spec, "data.std");
  for (Index i = 0; i < channels; ++i) {
    normal[i] = 1 / deviations[i];
    normal[channels + i] = -means[i] / deviations[i];
  }
  return normal;
}

Dataset example_image(const ResolvedSpec& spec) {
  for (const char* key : {"data.size", "data.channels", "data.mean", "data.std"}) {
    if (spec[key].is_text())
      spec.refuse(key, fmt::format("{} cannot be \"auto\" in a trained model", key));
  }
  const auto [height, width] = size_in(spec);
  return blank_image(height, width, 1);
}

}  // namespace covey::engine
