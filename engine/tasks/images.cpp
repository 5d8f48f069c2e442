// The task for images of one size, each with a class or a value.
#include <algorithm>
#include <cmath>

#include "engine/ops/ops.h"
#include "engine/tasks/image_rows.h"

namespace covey::engine {
namespace {

/// Without data.size, larger images are shrunk to fit this.
constexpr io::ImageSize kLargestUnasked{224, 224};
/// Enough to know a mean and a deviation to about three digits.
constexpr Index kImagesToAverage = 4096;
constexpr Index kSamplesToAverage = 16 << 20;

io::ImageSize size_in(const ResolvedSpec& spec) {
  const std::vector<double> sides = reals_of(spec["data.size"]);
  return {static_cast<std::int32_t>(sides.front()), static_cast<std::int32_t>(sides.back())};
}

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
    deviations.emplace_back(variance > 1e-12 * mean * mean ? six_digits(std::sqrt(variance)) : 1.0);
  }
  if (spec["data.mean"].is_text()) spec.settle("data.mean", means);
  if (spec["data.std"].is_text()) spec.settle("data.std", deviations);
}

/// How a batch is made of the images. Only training augments.
struct ImageRecipe {
  kernels::ImageWindow augmented;
  std::vector<double> normal;  ///< The gains, then the offsets.
  double noise = 0;            ///< With white at 1.

  Tensor operator()(Tensor rows) const {
    Graph& graph = rows.graph();
    const Index channels = std::ssize(normal) / 2;
    const bool trains = graph.mode() == Mode::training;
    const auto window =
        trains ? augmented : kernels::ImageWindow{augmented.lines, augmented.positions};
    if (!trains || noise == 0)
      return gather_images(rows, kFirstInputTable, window, channels, graph.scalars(normal));

    const Tensor noisy =
        add_noise(gather_images(rows, kFirstInputTable, window, channels), graph.scalar(noise), 0);
    const auto middle = normal.begin() + channels;
    const Tensor scaled = noisy * graph.scalars({normal.begin(), middle});
    return scaled + graph.scalars({middle, normal.end()});
  }
};

class ImageTask final : public TaskDefinition {
 public:
  std::vector<Key> keys() const override {
    using enum Key::Type;
    std::vector<Key> keys = shared_image_keys();
    // clang-format off
    keys.insert(keys.end(), {
      target_column_key(),
      {.name = "data.size", .type = integers, .fallback = "auto", .min = 1, .max = 16384,
       .words = {"auto"},
       .help = "The side, or [height, width], that images are brought to; auto is their own, up to 224",
       .check = [](const Value& value) {
         return value.is_list() && value.list().size() > 2 ? "it takes a side, or [height, width]" : "";
       }},
      {.name = "data.mean", .type = reals, .fallback = "auto", .words = {"auto"},
       .help = "What is taken from each channel, with white at 1; auto is the training data's"},
      {.name = "data.std", .type = reals, .fallback = "auto", .min = 1e-30, .words = {"auto"},
       .help = "What each channel is then divided by"},
      {.name = "data.crop", .type = integer, .fallback = 0, .min = 0, .max = 16384,
       .help = "Training shifts each image by up to this many pixels, and fills with black"},
      {.name = "data.noise", .fallback = 0.0, .min = 0, .max = 1e6,
       .help = "The deviation, of 255, of the noise that training adds"},
    });
    // clang-format on
    return keys;
  }

  Dataset read(const ReadRequest& request, const ResolvedSpec& spec,
               Runtime& runtime) const override {
    using enum io::ImageRequest::Sizing;
    const Sizing sizing = spec["data.size"].is_text() ? Sizing{common, kLargestUnasked}
                                                      : Sizing{given, size_in(spec)};
    return Dataset(
        std::make_shared<Dataset::Data>(read_image_rows(request, sizing, spec, runtime)));
  }

  Dataset adopt(const Dataset& data) const override { return array_as_images(data); }

  Settings learn(const Dataset& train, ResolvedSpec& spec,
                 const Runtime& /*runtime*/) const override {
    const ImageRows& images = images_of(train);
    const kernels::ImageRange& first = images.ranges.front();
    if (spec["data.size"].is_text())
      spec.settle("data.size", Value::List{first.lines, first.positions});
    if (spec["data.rotate"].flag() && first.lines != first.positions) {
      spec.refuse(
          "data.rotate",
          fmt::format(
              "data.rotate takes square images, but these are {}x{}; set data.size to one side",
              first.lines, first.positions));
    }
    settle_channels(images, spec);
    check_channels(train, images, spec["data.channels"].integer());
    settle_normal(images, spec);
    return {};
  }

  Settings assume(ResolvedSpec& spec, Index inputs_of_first_layer) const override {
    require(!spec["data.size"].is_text(),
            "the weights do not tell the size of their images; give it, as in --set data.size=32");
    if (spec["data.channels"].is_text()) spec.settle("data.channels", inputs_of_first_layer);
    if (spec["data.mean"].is_text()) spec.settle("data.mean", 0.0);
    if (spec["data.std"].is_text()) spec.settle("data.std", 1.0);
    return {};
  }

  Inputs inputs(const Dataset& data, const Settings& /*learned*/,
                const ResolvedSpec& spec) const override {
    const ImageRows& images = images_of(data);
    const auto [height, width] = size_in(spec);
    const Index channels = spec["data.channels"].integer();
    for (const kernels::ImageRange& image : images.ranges) {
      require(image.lines == height && image.positions == width,
              "{}: an image is {}x{}, but data.size is {}x{}", data.data().source, image.lines,
              image.positions, height, width);
    }
    check_channels(data, images, channels);

    const Index crop = spec["data.crop"].integer();
    ImageRecipe recipe{.augmented = {height, width, crop > 0, crop, spec["data.flip"].flag(),
                                     spec["data.rotate"].flag()},
                       .normal = std::vector<double>(2 * channels),
                       .noise = spec["data.noise"].real() / 255};
    const std::vector<double> means = for_each_channel(spec, "data.mean");
    const std::vector<double> deviations = for_each_channel(spec, "data.std");
    for (Index i = 0; i < channels; ++i) {
      recipe.normal[i] = 1 / deviations[i];
      recipe.normal[channels + i] = -means[i] / deviations[i];
    }
    return {.rows = data.rows(),
            .row_elements = channels * height * width,
            .batch_elements = 1 << 17,
            .tables = image_tables(data, images),
            .record = recipe};
  }

  Dataset example(const Settings& /*learned*/, const ResolvedSpec& spec) const override {
    for (const char* key : {"data.size", "data.channels", "data.mean", "data.std"}) {
      if (spec[key].is_text())
        spec.refuse(key, fmt::format("{} cannot be \"auto\" in a trained model", key));
    }
    const auto [height, width] = size_in(spec);
    return blank_image(height, width, 1);
  }

  std::vector<std::uint64_t> fingerprints(const Dataset& data,
                                          const ResolvedSpec& /*spec*/) const override {
    return images_of(data).fingerprints;
  }
};

}  // namespace

const TaskDefinition& image_task() {
  static const ImageTask task;
  return task;
}

}  // namespace covey::engine
