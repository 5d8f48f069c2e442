// The task of denoising: patches of clean images with generated noise, or of real pairs.
#include <algorithm>

#include "engine/ops/ops.h"
#include "engine/tasks/image_rows.h"
#include "engine/tasks/pairs.h"

namespace covey::engine {
namespace {

/// How a batch is made of the images. Both halves of a pair get the same window.
struct PatchRecipe {
  kernels::ImageWindow window;
  Index channels = 0;
  bool paired = false;
  double noise = 0;  ///< With white at 1.

  Tensor noisy(Tensor rows) const {
    const Tensor given = gather_images(rows, kFirstInputTable, window, channels);
    return paired ? given : add_noise(given, rows.graph().scalar(noise), 0);
  }
  Tensor clean(Tensor rows) const {
    return gather_images(rows, kFirstInputTable + (paired ? 2 : 0), window, channels);
  }
};

constexpr double kUsualSigma = 25;

Index shorter_side(const kernels::ImageRange& image) {
  return std::min(image.lines, image.positions);
}

/// A patch that the user did not choose is cut down to the smallest image.
void settle_patch(const Dataset& train, ResolvedSpec& spec, const Runtime& runtime) {
  const auto& ranges = images_of(train).ranges;
  const auto smallest = std::ranges::min_element(ranges, {}, shorter_side);
  if (shorter_side(*smallest) >= spec["data.patch"].integer()) return;
  const std::string cause =
      fmt::format("image {} is only {}x{}", train.name(smallest - ranges.begin()), smallest->lines,
                  smallest->positions);
  if (spec.is_given("data.patch"))
    spec.refuse("data.patch",
                fmt::format("data.patch is {}, but {}", spec["data.patch"].integer(), cause));
  spec.settle("data.patch", shorter_side(*smallest));
  runtime.note(fmt::format("data.patch is taken as {}, since {}", shorter_side(*smallest), cause));
}

/// Floats are taken as they are, and are often saved from 0 to 255.
void warn_of_range(const Dataset& train, const Runtime& runtime) {
  constexpr float kFarAboveWhite = 10;
  const ImageRows& images = images_of(train);
  const float largest = std::ranges::max(pixels_of(images, 0, images.ranges[0].channels).values);
  if (largest < kFarAboveWhite) return;
  runtime.warn(
      fmt::format("image {} has values up to {:.4g}, but data.noise and the PSNR take white for 1",
                  train.name(0), largest));
}

class DenoisingTask final : public TaskDefinition {
 public:
  std::vector<Key> keys() const override {
    using enum Key::Type;
    std::vector<Key> keys = shared_image_keys();
    // clang-format off
    keys.insert(keys.end(), {
      {.name = "data.noise", .fallback = kUsualSigma, .min = 0, .max = 1e6,
       .help = "The deviation, of 255, of the noise that is added to clean images"},
      {.name = "data.patch", .type = integer, .fallback = 40, .min = 1, .max = 16384,
       .help = "The side of the patches that training cuts"},
      {.name = "data.targets", .type = paths,
       .help = "Clean images, paired by name with the data, which is then noisy already"},
    });
    // clang-format on
    return keys;
  }

  Dataset read(const ReadRequest& request, const ResolvedSpec& spec,
               Runtime& runtime) const override {
    ReadRequest unlabelled = request;
    unlabelled.targets = false;
    auto data = std::make_shared<Dataset::Data>(read_image_rows(unlabelled, {}, spec, runtime));
    if (!request.targets) return Dataset(std::move(data));

    if (spec["data.targets"].empty()) {
      require(request.learned == nullptr || !request.learned->contains("pairs") ||
                  spec.is_given("data.noise"),
              "the model was trained on pairs; name the clean images with --set data.targets=PATH, "
              "or add noise to these with --set data.noise=SIGMA");
      if (request.learned == nullptr || !request.for_a_run) {
        runtime.note(fmt::format("the images are taken as clean, and get noise of sigma {} of 255",
                                 spec["data.noise"].real()));
      }
    } else {
      unlabelled.paths = paths_of(spec["data.targets"]);
      pair_images(*data, read_image_rows(unlabelled, {}, spec, runtime));
    }
    return Dataset(std::move(data));
  }

  Dataset adopt(const Dataset& data) const override { return array_as_images(data); }

  Settings learn(const Dataset& train, ResolvedSpec& spec, const Runtime& runtime) const override {
    settle_channels(images_of(train), spec);
    settle_patch(train, spec, runtime);
    // A run's own spec.toml gives every key.
    if (spec.is_given("data.noise") && spec["data.noise"].real() != kUsualSigma &&
        train.data().clean)
      runtime.warn("data.noise has no effect, since data.targets makes the data the noisy images");
    if (spec["data.objective"].text() == "classify")
      spec.refuse("data.objective", "a denoiser cannot classify");
    if (train.data().clean) return {{"pairs", true}};
    warn_of_range(train, runtime);
    return {};
  }

  Settings assume(ResolvedSpec& spec, Index inputs_of_first_layer) const override {
    if (spec["data.channels"].is_text()) spec.settle("data.channels", inputs_of_first_layer);
    return {};
  }

  /// The patches of training. Whole images are scored by the Denoiser.
  Inputs inputs(const Dataset& data, const Settings& /*learned*/,
                const ResolvedSpec& spec) const override {
    const ImageRows& images = images_of(data);
    const std::optional<ImageRows>& clean = data.data().clean;
    const Index patch = spec["data.patch"].integer();
    const PatchRecipe recipe{.window = {.lines = patch,
                                        .positions = patch,
                                        .crop = true,
                                        .flip = spec["data.flip"].flag(),
                                        .turn = spec["data.rotate"].flag()},
                             .channels = spec["data.channels"].integer(),
                             .paired = clean.has_value(),
                             .noise = spec["data.noise"].real() / 255};
    check_channels(data, images, recipe.channels);
    std::vector<Table> tables = image_tables(data, images);
    if (clean) {
      check_channels(data, *clean, recipe.channels);
      std::ranges::move(image_tables(data, *clean), std::back_inserter(tables));
    }
    double area = 0;
    for (const kernels::ImageRange& image : images.ranges)
      area += 1.0 * image.lines * image.positions;
    return {.rows = data.rows(),
            .row_elements = patch * patch * recipe.channels,
            .tables = std::move(tables),
            .record = [recipe](Tensor rows) { return recipe.noisy(rows); },
            .record_target = [recipe](Tensor rows) { return recipe.clean(rows); },
            .draws_per_row = area / static_cast<double>(data.rows() * patch * patch)};
  }

  Dataset example(const Settings& /*learned*/, const ResolvedSpec& spec) const override {
    if (spec["data.channels"].is_text())
      spec.refuse("data.channels", "data.channels cannot be \"auto\" in a trained model");
    return blank_image(1, 1, 1);
  }

  std::vector<std::uint64_t> fingerprints(const Dataset& data,
                                          const ResolvedSpec& /*spec*/) const override {
    return images_of(data).fingerprints;
  }
};

}  // namespace

const TaskDefinition& denoising_task() {
  static const DenoisingTask task;
  return task;
}

}  // namespace covey::engine
