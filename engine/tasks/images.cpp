// The task for images of one size, each with a class or a value.
#include <vector>

#include "engine/ops/ops.h"
#include "engine/tasks/normal.h"

namespace covey::engine {
namespace {

/// Without data.size, larger images are shrunk to fit this.
constexpr io::ImageSize kLargestUnasked{224, 224};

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
    std::vector<Key> keys = sized_image_keys("their own, up to 224");
    // clang-format off
    keys.insert(keys.end(), {
      target_column_key(), header_key(), decimal_key(),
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
    const kernels::ImageRange& first = images_of(train).ranges.front();
    if (spec["data.rotate"].flag() && first.lines != first.positions) {
      spec.refuse(
          "data.rotate",
          fmt::format(
              "data.rotate takes square images, but these are {}x{}; set data.size to one side",
              first.lines, first.positions));
    }
    settle_images(train, spec);
    return {};
  }

  Settings assume(ResolvedSpec& spec, Index inputs_of_first_layer) const override {
    assume_images(spec, inputs_of_first_layer);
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
    const ImageRecipe recipe{.augmented = {height, width, crop > 0, crop, spec["data.flip"].flag(),
                                           spec["data.rotate"].flag()},
                             .normal = normal_in(spec),
                             .noise = spec["data.noise"].real() / 255};
    return {.rows = data.rows(),
            .row_elements = channels * height * width,
            .batch_elements = 1 << 17,
            .tables = image_tables(data, images),
            .record = recipe};
  }

  Dataset example(const Settings& /*learned*/, const ResolvedSpec& spec) const override {
    return example_image(spec);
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
