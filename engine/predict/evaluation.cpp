// Evaluating. Outputs of a few numbers for each row are kept until all are there; denoised images
// and boxes are judged one by one as they come, since they are as large as the data.
#include "engine/predict/evaluation.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/nn/metrics.h"
#include "engine/predict/denoiser.h"
#include "engine/predict/detector.h"
#include "engine/tasks/image_rows.h"

namespace covey::engine {
namespace {

constexpr Index kOutputsAtOnce = 1 << 23;
/// What a perfect image counts for, so that it does not make the mean infinite.
constexpr double kHighestPsnr = 100;

bool scores_images(const Scorer& scorer) {
  return scorer.objective().kind() == Objective::Kind::denoising;
}

/// Means over images. The PSNR is of the result as it would be shown: clamped, but not rounded.
class ImageTally {
 public:
  void add(const Image& clean, std::vector<float> denoised) {
    loss_ += mean_squared_error(denoised, clean.pixels.values);
    if (clean.bits < 32) {
      for (float& value : denoised) value = std::clamp(value, 0.0F, 1.0F);
    }
    psnr_ +=
        std::min(-10 * std::log10(mean_squared_error(denoised, clean.pixels.values)), kHighestPsnr);
    ++images_;
  }

  Metrics metrics() const { return {{"loss", loss_ / images_}, {"psnr", psnr_ / images_}}; }

 private:
  double loss_ = 0;
  double psnr_ = 0;
  double images_ = 0;
};

std::vector<Metrics> tally_each(const Scorer& scorer, const Dataset& data,
                                std::span<const std::int32_t> rows,
                                std::span<const Network> networks) {
  std::vector<ImageTally> tallies(networks.size());
  // Each network's result for an image is held whole, so large images meet few networks at a time.
  Index largest = 1;
  for (const std::int32_t row : rows)
    largest = std::max(largest, images_of(data).ranges[row].bytes());
  const std::size_t at_once = kernels::ceil_div(kOutputsAtOnce, largest);
  for (std::size_t first = 0; first < networks.size(); first += at_once) {
    const auto some = networks.subspan(first, std::min(at_once, networks.size() - first));
    Denoiser(scorer, {some.begin(), some.end()})
        .compare(data, rows, [&](const Image& clean, std::span<std::vector<float>> outputs) {
          for (std::size_t i = 0; i < outputs.size(); ++i)
            tallies[first + i].add(clean, std::move(outputs[i]));
        });
  }
  std::vector<Metrics> result(tallies.size());
  std::ranges::transform(tallies, result.begin(), &ImageTally::metrics);
  return result;
}

/// On all rows: each network's metrics, or with `shares` their ensemble's.
std::vector<Metrics> detect_all(const Scorer& scorer, const Dataset& data,
                                std::span<const Network> networks, std::span<const double> shares) {
  const Inputs inputs = detection_task().inputs(data, {}, scorer.spec());
  RowLists lists;
  return Detector(scorer, data, inputs, {networks.begin(), networks.end()},
                  {shares.begin(), shares.end()})
      .evaluate(lists.rows(lists.add_all(data.rows())));
}

}  // namespace

std::vector<Metrics> evaluate_lists(const Scorer& scorer, const ListedExamples& data,
                                    std::span<const ScoreRequest> requests) {
  std::vector<Metrics> result(requests.size());
  const bool detects = scorer.objective().detects();
  if (!scores_images(scorer) && !detects) {
    scorer.score(data.inputs, data.lists, requests,
                 [&](std::size_t i, std::span<const float> outputs) {
                   result[i] = scorer.objective().metrics(
                       outputs, data.examples.targets_of(data.lists.rows(requests[i].rows)));
                 });
    return result;
  }

  std::map<Index, std::vector<std::size_t>> by_list;
  for (std::size_t i = 0; i < requests.size(); ++i) by_list[requests[i].rows.begin].push_back(i);
  for (const auto& [begin, numbers] : by_list) {
    std::vector<Network> networks;
    for (const std::size_t i : numbers) networks.push_back(requests[i].network);
    const auto rows = data.lists.rows(requests[numbers.front()].rows);
    const std::vector<Metrics> metrics =
        detects ? Detector(scorer, data.examples.data, data.inputs, networks).evaluate(rows)
                : tally_each(scorer, data.examples.data, rows, networks);
    for (std::size_t i = 0; i < numbers.size(); ++i) result[numbers[i]] = metrics[i];
  }
  return result;
}

SampledOutputs sample_outputs(const Scorer& scorer, const ListedExamples& data,
                              std::span<const Network> networks, RowList rows) {
  SampledOutputs result{.outputs = std::vector<std::vector<float>>(networks.size())};
  if (scores_images(scorer)) {
    const auto append = [](std::vector<float>& all, const std::vector<float>& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    Denoiser(scorer, {networks.begin(), networks.end()})
        .compare(data.examples.data, data.lists.rows(rows),
                 [&](const Image& clean, std::span<std::vector<float>> outputs) {
                   append(result.targets, clean.pixels.values);
                   for (std::size_t i = 0; i < outputs.size(); ++i)
                     append(result.outputs[i], outputs[i]);
                 });
    return result;
  }

  std::vector<ScoreRequest> requests;
  for (const Network& network : networks) requests.push_back({network, rows});
  scorer.score(data.inputs, data.lists, requests,
               [&](std::size_t i, std::span<const float> outputs) {
                 result.outputs[i].assign(outputs.begin(), outputs.end());
               });
  result.targets = data.examples.targets_of(data.lists.rows(rows));
  return result;
}

std::vector<Metrics> evaluate_each(const Scorer& scorer, const Examples& examples,
                                   std::span<const Network> networks) {
  if (scorer.objective().detects()) return detect_all(scorer, examples.data, networks, {});
  if (scores_images(scorer)) {
    RowLists lists;
    return tally_each(scorer, examples.data, lists.rows(lists.add_all(examples.data.rows())),
                      networks);
  }
  std::vector<Metrics> result(networks.size());
  const Index at_once =
      std::max<Index>(kOutputsAtOnce / (examples.data.rows() * scorer.objective().outputs()), 1);
  for (Index first = 0; first < std::ssize(networks); first += at_once) {
    const Index count = std::min(at_once, std::ssize(networks) - first);
    const auto outputs = scorer.predict(examples.data, networks.subspan(first, count));
    scorer.runtime().pool().for_each(count, [&](Index i, int /*thread*/) {
      result[first + i] = scorer.objective().metrics(outputs[i], examples.targets);
    });
  }
  return result;
}

Metrics evaluate_blend(const Scorer& scorer, const Examples& examples,
                       std::span<const Network> networks, std::span<const double> shares) {
  if (scorer.objective().detects())
    return detect_all(scorer, examples.data, networks, shares).front();
  if (!scores_images(scorer)) {
    return scorer.objective().metrics(blend(scorer.predict(examples.data, networks), shares),
                                      examples.targets);
  }
  RowLists lists;
  ImageTally tally;
  Denoiser(scorer, {networks.begin(), networks.end()})
      .compare(examples.data, lists.rows(lists.add_all(examples.data.rows())),
               [&](const Image& clean, std::span<std::vector<float>> outputs) {
                 tally.add(clean, blend(outputs, shares));
               });
  return tally.metrics();
}

}  // namespace covey::engine
