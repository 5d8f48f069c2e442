// Motifs. A filter's sites are its best windows in those sequences where it scores above chance.
// Their bases make its matrix, and scoring them again with the filter blinded gives its importance.
#include <covey/motifs.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <span>

#include "engine/export/motif_matrix.h"
#include "engine/export/motif_sample.h"
#include "engine/ops/ops.h"
#include "engine/predict/filters.h"
#include "io/export/meme.h"

namespace covey {
namespace engine {
namespace {

using kernels::kBases;

/// A site scores at least as well as the best window of this share of the shuffles.
constexpr double kShufflesBeaten = 0.95;
constexpr Index kSitesToScoreAgain = 128;
/// Each blinded filter takes a copy of its network.
constexpr Index kBlindedAtOnce = 16;
constexpr double kNearDuplicate = 0.85;
/// Of the most important filter's. What is less is the noise of a filter that the network ignores.
constexpr double kLeastImportance = 0.01;

struct Candidate {
  Motif motif{};
  const FilterBank* bank = nullptr;
  Index filter = 0;
  std::vector<std::int32_t> rows{};  ///< An even spread of those that have a site.
};

float least_site_score(const FilterBank& bank, Index filter, std::span<const Hit> by_chance) {
  std::vector<float> scores(by_chance.size() / bank.filters);
  for (std::size_t i = 0; i < scores.size(); ++i)
    scores[i] = by_chance[i * bank.filters + filter].score;
  const auto at = scores.begin() + static_cast<Index>(kShufflesBeaten * scores.size());
  std::ranges::nth_element(scores, at);
  // Chance finds a short filter's best word too, and the two strands round its score differently.
  return *at - 1e-6F * std::abs(*at);
}

void count_bases(std::span<const std::uint8_t> bases, const Hit& hit, Array& counts) {
  const Index width = counts.shape.front();
  const Index end = std::min<Index>(width, std::ssize(bases) - hit.start);
  for (Index tap = std::max(-hit.start, 0); tap < end; ++tap) {
    const std::uint8_t base = bases[hit.start + tap];
    if (base == kernels::kBaseN) continue;
    const Index element = tap * kBases + base;
    ++counts.values[hit.reverse ? width * kBases - 1 - element : element];
  }
}

/// Those of the bank's filters that have sites, and whose sites have something in common.
std::vector<Candidate> candidates_of(const FilterBank& bank, const MotifSample& sample,
                                     const std::string& prefix, ThreadPool& pool) {
  const std::vector<Hit> by_chance = best_hits(bank, sample.shuffles, pool);
  const std::vector<Hit> hits = best_hits(bank, sample.rows(), pool);
  std::vector<Candidate> result;
  for (Index filter = 0; filter < bank.filters; ++filter) {
    const float least = least_site_score(bank, filter, by_chance);
    Array counts{{bank.width, kBases}, std::vector<float>(bank.width * kBases)};
    std::vector<std::int32_t> rows;
    for (Index row = 0; row < std::ssize(hits) / bank.filters; ++row) {
      const Hit& hit = hits[row * bank.filters + filter];
      if (hit.score < least || !std::isfinite(hit.score) || (bank.gated && hit.score <= 0))
        continue;
      count_bases(sample.rows().row(row), hit, counts);
      rows.push_back(static_cast<std::int32_t>(row));
    }
    Candidate candidate{{.name = fmt::format("{}filter{}", prefix, filter),
                         .sites = std::ssize(rows),
                         .probabilities = trimmed_probabilities(counts)},
                        &bank,
                        filter};
    if (candidate.motif.probabilities.values.empty()) continue;
    const Index kept = std::min(std::ssize(rows), kSitesToScoreAgain);
    for (Index i = 0; i < kept; ++i) candidate.rows.push_back(rows[i * std::ssize(rows) / kept]);
    result.push_back(std::move(candidate));
  }
  return result;
}

/// The filter then reads every base as N. Zeros would also take away its constant part, which the
/// network may use as a bias.
Weights blinded(Weights weights, const Candidate& candidate) {
  Array& weight = weights.at(candidate.bank->parameter);  // [filters, 4, taps]
  const Index taps = weight.shape.back();
  for (Index tap = 0; tap < taps; ++tap) {
    float* first = &weight.values[candidate.filter * kBases * taps + tap];
    float mean = 0;
    for (Index base = 0; base < kBases; ++base) mean += first[base * taps] / kBases;
    for (Index base = 0; base < kBases; ++base) first[base * taps] = mean;
  }
  return weights;
}

/// Over the rows. Of several outputs, the one that loses or gains most counts; but logits mean
/// something only against each other, so among classes it is the one that loses most to the rest.
double mean_score_lost(std::span<const float> with, std::span<const float> without,
                       const Objective& objective) {
  std::vector<double> lost(objective.outputs());
  const double share = static_cast<double>(lost.size()) / static_cast<double>(with.size());
  for (std::size_t i = 0; i < with.size(); ++i)
    lost[i % lost.size()] += share * (with[i] - without[i]);
  if (objective.kind() != Objective::Kind::classes)
    return std::ranges::max(lost, {}, [](double each) { return std::abs(each); });
  const double most = std::ranges::max(lost);
  return most - (std::accumulate(lost.begin(), lost.end(), 0.0) - most) / (lost.size() - 1.0);
}

/// Sets each importance to the mean loss at the candidate's own sites.
void measure_candidates(std::span<Candidate> candidates, const Network& network,
                        const Scorer& scorer, const Inputs& inputs) {
  RowLists lists;
  std::vector<Weights> without(candidates.size());
  std::vector<ScoreRequest> requests;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    without[i] = blinded(*network.weights, candidates[i]);
    const RowList rows = lists.add(candidates[i].rows);
    requests.push_back({network, rows});
    requests.push_back({{network.settings, &without[i]}, rows});
  }
  std::vector<std::vector<float>> outputs(requests.size());
  scorer.score(inputs, lists, requests, [&](std::size_t i, std::span<const float> own) {
    outputs[i].assign(own.begin(), own.end());
  });
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    candidates[i].motif.importance =
        mean_score_lost(outputs[2 * i], outputs[2 * i + 1], scorer.objective());
  }
}

std::vector<Motif> motifs_of_member(const Predictor::Data& predictor, std::size_t member,
                                    const MotifSample& sample, Runtime& runtime) {
  const std::vector<FilterBank> banks = filter_banks(predictor, member);
  std::vector<Candidate> candidates;
  for (const FilterBank& bank : banks) {
    std::string prefix;
    if (predictor.settings.size() > 1) prefix = predictor.checkpoint.members[member].id + ".";
    if (banks.size() > 1) prefix += bank.parameter.substr(0, bank.parameter.rfind('.') + 1);
    std::ranges::move(candidates_of(bank, sample, prefix, runtime.pool()),
                      std::back_inserter(candidates));
  }

  const Settings& learned = predictor.checkpoint.task;
  const Scorer scorer(runtime, predictor.model, predictor.spec, learned);
  const Inputs inputs =
      definition_of(predictor.model.task).inputs(sample.data, learned, predictor.spec);
  for (Index first = 0; first < std::ssize(candidates); first += kBlindedAtOnce) {
    const Index count = std::min(kBlindedAtOnce, std::ssize(candidates) - first);
    measure_candidates(std::span(candidates).subspan(first, count), predictor.networks()[member],
                       scorer, inputs);
  }

  const std::vector<double> shares = predictor.shares();
  const double share = shares[member] / std::accumulate(shares.begin(), shares.end(), 0.0);
  std::vector<Motif> motifs;
  for (Candidate& candidate : candidates) {
    Motif& motif = candidate.motif;
    motif.importance *= share * static_cast<double>(motif.sites) / static_cast<double>(inputs.rows);
    if (std::isnormal(motif.importance)) motifs.push_back(std::move(motif));
  }
  return motifs;
}

/// The most important of a kind stands for them all, and takes on their importance.
std::vector<Motif> merged(std::vector<Motif> motifs, bool either_strand) {
  const auto weight = [](const Motif& motif) { return std::abs(motif.importance); };
  std::ranges::stable_sort(motifs, std::greater(), weight);
  const double least = motifs.empty() ? 0 : kLeastImportance * weight(motifs.front());
  std::vector<Motif> kept;
  for (Motif& motif : motifs) {
    if (weight(motif) < least) break;
    const auto twin = std::ranges::find_if(kept, [&](const Motif& each) {
      return (each.importance > 0) == (motif.importance > 0) &&
             motif_similarity(each.probabilities, motif.probabilities, either_strand) >=
                 kNearDuplicate;
    });
    if (twin == kept.end()) {
      kept.push_back(std::move(motif));
    } else {
      twin->importance += motif.importance;
    }
  }
  std::ranges::stable_sort(kept, std::greater(), weight);
  return kept;
}

/// Throws InputError for a model that has no filters.
bool scans_both_strands(const Predictor& predictor) {
  const Predictor::Data& own = Predictor::Data::of(predictor);
  require(!predictor.alphabet().empty(), "model {} has no motifs, since it takes no sequences",
          own.model.name);
  const std::vector<FilterBank> banks = filter_banks(own, 0);
  require(!banks.empty(),
          "model {} has no motifs, since no ungrouped convolution reads its bases; "
          "predict --mutations shows what each base does to a score",
          own.model.name);
  return std::ranges::any_of(banks, &FilterBank::other_strand);
}

}  // namespace
}  // namespace engine

std::vector<Motif> find_motifs(const Predictor& predictor, const Dataset& data,
                               const Context& context) {
  const bool either_strand = engine::scans_both_strands(predictor);
  const Predictor::Data& own = Predictor::Data::of(predictor);
  engine::Runtime runtime(context);
  const engine::MotifSample sample = engine::sample_for_motifs(own, data, runtime);
  runtime.announce_device();

  const engine::Stopwatch watch;
  std::vector<Motif> motifs;
  for (std::size_t member = 0; member < own.settings.size(); ++member) {
    const double done = static_cast<double>(member) / static_cast<double>(own.settings.size());
    const auto rows = static_cast<double>(sample.data.rows());
    if (!runtime.report({"predict", done, done * rows, watch.seconds()}))
      throw Interrupted("interrupted");
    std::ranges::move(engine::motifs_of_member(own, member, sample, runtime),
                      std::back_inserter(motifs));
  }
  motifs = engine::merged(std::move(motifs), either_strand);
  for (Motif& motif : motifs)
    motif.consensus = engine::consensus_of(motif.probabilities, predictor.alphabet());
  return motifs;
}

void write_meme(const std::filesystem::path& file, const std::vector<Motif>& motifs,
                const Predictor& predictor) {
  io::write_meme(
      file, motifs,
      {.letters = predictor.alphabet(), .both_strands = engine::scans_both_strands(predictor)});
}

}  // namespace covey
