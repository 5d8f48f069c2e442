// A denoiser's and a detector's work on a few pictures.
#include "engine/report/pictures.h"

#include <algorithm>
#include <cmath>

#include "engine/nn/metrics.h"
#include "engine/predict/denoiser.h"
#include "engine/predict/detector.h"
#include "engine/tasks/image_rows.h"
#include "io/report/pictures.h"
#include "kernels/random.h"

namespace covey::engine {
namespace {

/// Noise shows only pixel for pixel, so a large picture is cut and not shrunk.
constexpr Index kShownPatchSide = 128;
constexpr std::int32_t kShownPictureSide = 512;
constexpr std::size_t kMostShownBoxes = 200;

Array middle_of(const Array& picture) {
  const Index channels = picture.shape[2];
  const Index height = std::min(picture.shape[0], kShownPatchSide);
  const Index width = std::min(picture.shape[1], kShownPatchSide);
  const Index top = (picture.shape[0] - height) / 2;
  Array middle{{height, width, channels}};
  for (Index line = 0; line < height; ++line) {
    const auto first =
        picture.values.begin() +
        ((top + line) * picture.shape[1] + (picture.shape[1] - width) / 2) * channels;
    middle.values.insert(middle.values.end(), first, first + width * channels);
  }
  return middle;
}

/// The values that are shown as black and white.
struct Levels {
  float black = 0;
  float white = 1;
};

/// Deep pictures often use a sliver of their range, and would show as black.
Levels levels_of(const Array& picture, const kernels::ImageRange& source) {
  const auto [low, high] = std::ranges::minmax(picture.values);
  return source.sample_bytes > 1 && low < high ? Levels{low, high} : Levels{};
}

/// Of a picture that is neither gray nor RGB, the first channel.
io::Image for_the_eye(const Array& picture, Levels levels) {
  const Index channels = picture.shape[2];
  std::vector<float> values;
  for (Index i = 0; i < std::ssize(picture.values); i += channels == 3 ? 1 : channels)
    values.push_back((picture.values[i] - levels.black) / (levels.white - levels.black));
  return io::from_floats({static_cast<std::int32_t>(picture.shape[0]),
                          static_cast<std::int32_t>(picture.shape[1]), channels == 3 ? 3 : 1, 1},
                         values);
}

/// As the run's own figure is taken: clamped, unless the source holds floats, and at most 100.
double shown_psnr(Array picture, const Array& clean, const kernels::ImageRange& source) {
  if (source.sample_bytes < 4) {
    for (float& value : picture.values) value = std::clamp(value, 0.0F, 1.0F);
  }
  const double psnr = -10 * std::log10(mean_squared_error(picture.values, clean.values));
  return std::isnan(psnr) ? 0 : std::clamp(psnr, -100.0, 100.0);
}

}  // namespace

std::vector<io::report::Denoised> show_denoising(const Blend& model, const Dataset& data) {
  const ResolvedSpec& spec = model.scorer.spec();
  const Index channels = spec["data.channels"].integer();
  const ImageRows& given = images_of(data);
  const std::optional<ImageRows>& partners = data.data().clean;
  const ImageRows& targets = partners ? *partners : given;
  const Denoiser denoiser(model.scorer, model.networks);

  std::vector<io::report::Denoised> shown;
  for (Index row = 0; row < data.rows(); ++row) {
    const Array clean = middle_of(pixels_of(targets, row, channels));
    Array noisy = middle_of(pixels_of(given, row, channels));
    if (!partners) {
      add_seeded_noise(noisy.values, static_cast<float>(spec["data.noise"].real() / 255),
                       kernels::subkey(spec["seed"].integer(), given.fingerprints[row]));
    }
    Array batch = noisy;
    batch.shape.insert(batch.shape.begin(), 1);
    const kernels::ImageRange& source = targets.ranges[row];
    const Levels levels = levels_of(clean, source);
    const auto url = [&](const Array& picture) {
      return io::report::png_url(for_the_eye(picture, levels));
    };
    denoiser.denoise(array_as_images(Dataset::from_arrays(std::move(batch))), model.shares,
                     [&](std::int64_t /*row*/, const Image& denoised) {
                       shown.push_back({data.name(row), url(noisy), url(denoised.pixels),
                                        url(clean), shown_psnr(noisy, clean, source),
                                        shown_psnr(denoised.pixels, clean, source)});
                     });
  }
  return shown;
}

std::vector<io::report::Detected> show_detection(const Blend& model, const Dataset& data,
                                                 const Settings& learned) {
  const Inputs inputs = detection_task().inputs(data, learned, model.scorer.spec());
  std::vector<Detections> found =
      Detector(model.scorer, data, inputs, model.networks, model.shares).detect();
  const ImageRows& images = images_of(data);

  std::vector<io::report::Detected> shown;
  for (Index row = 0; row < data.rows(); ++row) {
    const Array pixels = pixels_of(images, row, images.ranges[row].channels);
    const io::Image whole = for_the_eye(pixels, levels_of(pixels, images.ranges[row]));
    const io::Image small =
        io::resized(whole.format, whole.samples, std::min(whole.format.height, kShownPictureSide),
                    std::min(whole.format.width, kShownPictureSide));
    auto& [height, width, boxes] = found[row];
    boxes.resize(std::min(boxes.size(), kMostShownBoxes));
    shown.push_back({data.name(row), io::report::jpeg_url(small), width, height, std::move(boxes)});
    for (const io::TrueBox& each : data.data().boxes->boxes[row]) {
      if (!each.difficult) shown.back().truth.push_back(each.box);
    }
  }
  return shown;
}

}  // namespace covey::engine
