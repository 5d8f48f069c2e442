// Reading and thinning the sequences for motifs.
#include "engine/export/motif_sample.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "engine/ops/ops.h"
#include "engine/tasks/shuffle.h"

namespace covey::engine {
namespace {

/// More would change no probability by much, and only take time.
constexpr Index kBasesForMotifs = 1 << 20;
constexpr Index kShufflesForMotifs = 1000;
/// A sequence gives a filter one site at most, so one longer than this and than any of training is
/// cut up.
constexpr Index kLongestPiece = 1000;

Dataset read_training_sequences(const Predictor::Data& predictor, Runtime& runtime) {
  constexpr const char* kRemedy = "motifs are built from sequences, so name some with --data PATH";
  const std::vector<std::filesystem::path> paths = paths_of(predictor.spec["data.train"]);
  require(!paths.empty(), "the model's spec names no training data; {}", kRemedy);
  for (const std::filesystem::path& path : paths) {
    std::error_code unreadable;
    require(std::filesystem::exists(path, unreadable), "the training data, {}, is gone; {}",
            path.string(), kRemedy);
  }
  // The predictor's own spec has forgotten the keys that hold for the training data alone.
  const TaskDefinition& task = definition_of(predictor.model.task);
  const ResolvedSpec as_trained(predictor.model, task.keys(),
                                io::parse_spec(predictor.checkpoint.spec, "its spec", "/"), {});
  return task.read(
      {.paths = paths, .split = "train", .targets = false, .learned = &predictor.checkpoint.task},
      as_trained, runtime);
}

/// So many rows, evenly spread over the pieces, which repeat if they are fewer.
SequenceRows spread_of(const SequenceRows& rows, std::span<const kernels::BaseRange> pieces,
                       Index count) {
  SequenceRows result;
  for (Index i = 0; i < count; ++i) {
    const auto [start, length] = pieces[i * std::ssize(pieces) / count];
    result.ranges.push_back({std::ssize(result.bases), length});
    const auto first = rows.bases.begin() + start;
    result.bases.insert(result.bases.end(), first, first + length);
  }
  return result;
}

}  // namespace

MotifSample sample_for_motifs(const Predictor::Data& predictor, const Dataset& given,
                              Runtime& runtime) {
  const Dataset data = given ? given : read_training_sequences(predictor, runtime);
  const auto* rows = std::get_if<SequenceRows>(&data.data().inputs);
  require(rows != nullptr, "motifs are built from sequences, not from {}", kind_of_rows(data));

  const auto trained = predictor.checkpoint.task.find("positions");
  const Index longest = std::max(
      kLongestPiece, trained == predictor.checkpoint.task.end() ? 0 : trained->second.integer());
  std::vector<kernels::BaseRange> pieces;
  Index bases = 0;
  for (const auto [start, length] : rows->ranges) {
    for (Index at = 0; at < length; at += longest)
      pieces.push_back({start + at, std::min(longest, length - at)});
    bases += length;
  }
  const Index fitting = kernels::ceil_div(kBasesForMotifs * std::ssize(pieces), bases);

  SequenceRows shuffles = spread_of(*rows, pieces, std::min(kShufflesForMotifs, fitting));
  const std::vector<std::uint8_t> unshuffled = shuffles.bases;
  runtime.pool().for_each(std::ssize(shuffles.ranges), [&](Index row, int /*thread*/) {
    const auto [start, length] = shuffles.ranges[row];
    shuffle_dinucleotides(std::span(unshuffled).subspan(start, length),
                          kernels::subkey(0, static_cast<std::uint64_t>(row)),
                          std::span(shuffles.bases).subspan(start, length));
  });
  const auto sample = std::make_shared<Dataset::Data>();
  sample->source = data.data().source;
  sample->inputs = spread_of(*rows, pieces, std::min(std::ssize(pieces), fitting));
  return {Dataset(sample), std::move(shuffles)};
}

}  // namespace covey::engine
