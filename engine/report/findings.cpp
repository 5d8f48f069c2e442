// Runs a finished model over a bounded sample of rows, for the report's figures.
#include "engine/report/findings.h"

#include <covey/motifs.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "engine/report/pictures.h"
#include "io/run_folder.h"

namespace covey::engine {
namespace {

using io::report::Findings;

// What each figure needs. More rows would cost time and change nothing that can be seen.
constexpr Index kRowsToClassify = 10000;
constexpr Index kPointsToScatter = 2000;
constexpr Index kPicturesToDenoise = 4;
constexpr Index kPicturesToDetect = 6;
constexpr Index kRowsForMotifs = 2000;
constexpr std::size_t kMostShownMotifs = 16;
constexpr double kRocResolution = 0.004;

std::vector<std::int32_t> rows_up_to(Index count) {
  std::vector<std::int32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// A fold's list may repeat a positive, each time with another shuffle.
std::vector<std::int32_t> validation_rows(const TrainingData& data, Index fold) {
  const std::span<const std::int32_t> listed = data.lists.rows(data.folds.at(fold).valid);
  std::vector<std::int32_t> rows(listed.begin(), listed.end());
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

Index rows_to_show(const Objective& objective) {
  if (objective.classifies()) return kRowsToClassify;
  if (objective.detects()) return kPicturesToDetect;
  if (objective.kind() == Objective::Kind::denoising) return kPicturesToDenoise;
  return kernels::ceil_div(kPointsToScatter, objective.outputs());
}

void add_classification(Findings& findings, std::span<const float> outputs,
                        std::span<const float> labels) {
  const std::size_t width = outputs.size() / labels.size();
  if (width == 1) findings.classes = {"0", "1"};
  std::vector<float> margins;
  std::map<std::pair<Index, Index>, Index> counts;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const std::span<const float> own = outputs.subspan(row * width, width);
    const Index predicted =
        width == 1 ? Index{own[0] > 0} : std::ranges::max_element(own) - own.begin();
    ++counts[{static_cast<Index>(labels[row]), predicted}];
    if (width <= 2) margins.push_back(width == 1 ? own[0] : own[1] - own[0]);
  }
  for (const auto& [cell, count] : counts)
    findings.confusion.push_back({cell.first, cell.second, count});
  if (width <= 2) findings.roc = roc_curve(margins, labels);
}

void add_motifs(Findings& findings, const TrainingData& data, const Finalists& finalists,
                Runtime& runtime) {
  if (!std::holds_alternative<SequenceRows>(data.train.data.data().inputs)) return;
  const Predictor predictor(finalists.model);
  findings.rna = predictor.alphabet() == "ACGU";
  const Dataset sample =
      select_rows(data.train.data, draw_rows(rows_up_to(data.train.drawn), kRowsForMotifs));
  std::vector<Motif> motifs;
  try {
    motifs = find_motifs(predictor, sample,
                         {.device = "cpu",
                          .threads = runtime.pool().size(),
                          .on_progress = [&](const Progress&) { return runtime.carry_on(); }});
  } catch (const InputError&) {
    return;  // Not every model of sequences has motifs.
  }
  motifs.resize(std::min(motifs.size(), kMostShownMotifs));
  for (const Motif& motif : motifs) {
    io::report::Logo logo{motif.name, motif.importance, motif.sites};
    const std::vector<float>& shares = motif.probabilities.values;
    for (std::size_t i = 0; i < shares.size(); i += 4)
      logo.columns.push_back({shares[i], shares[i + 1], shares[i + 2], shares[i + 3]});
    findings.motifs.push_back(std::move(logo));
  }
}

}  // namespace

std::vector<io::report::Point> roc_curve(std::span<const float> scores,
                                         std::span<const float> labels) {
  const auto positives = static_cast<double>(std::ranges::count(labels, 1.0F));
  const double negatives = static_cast<double>(labels.size()) - positives;
  const bool ordered = std::ranges::none_of(scores, [](float score) { return std::isnan(score); });
  if (positives == 0 || negatives == 0 || !ordered) return {};
  std::vector<std::int32_t> order = rows_up_to(std::ssize(scores));
  std::ranges::sort(order, std::greater(), [&](std::int32_t row) { return scores[row]; });

  std::vector<io::report::Point> curve{{0, 0}};
  double hits = 0;
  for (std::size_t taken = 1; taken <= order.size(); ++taken) {
    hits += labels[order[taken - 1]];
    const bool last = taken == order.size();
    if (!last && scores[order[taken]] == scores[order[taken - 1]]) continue;
    const io::report::Point point{(static_cast<double>(taken) - hits) / negatives,
                                  hits / positives};
    if (last || point[0] + point[1] - curve.back()[0] - curve.back()[1] >= kRocResolution)
      curve.push_back(point);
  }
  return curve;
}

Findings gather_findings(const TrainingData& data, const Scorer& scorer,
                         const Finalists& finalists) {
  const Examples& examples = data.test ? *data.test : data.valid;
  const std::vector<std::int32_t> all =
      data.test ? rows_up_to(examples.data.rows()) : validation_rows(data, finalists.fold);
  const std::vector<std::int32_t> rows = draw_rows(all, rows_to_show(data.objective));
  const Dataset sample = select_rows(examples.data, rows);
  const Blend model = data.test
                          ? Blend{scorer, finalists.model->networks(), finalists.model->shares()}
                          : Blend{scorer, {finalists.network}, {1.0}};
  const bool blended = finalists.model->checkpoint.kind == io::CheckpointKind::ensemble;
  Findings findings{.model = data.test ? std::string(blended ? io::kEnsembleFile : io::kBestFile)
                                       : finalists.member,
                    .split = data.test ? "test" : "valid",
                    .rows = std::ssize(rows),
                    .total = std::ssize(all),
                    .shuffles = examples.partners > 0,
                    .classes = data.objective.classes()};

  if (data.objective.detects()) {
    findings.detected = show_detection(model, sample, data.learned);
  } else if (data.objective.kind() == Objective::Kind::denoising) {
    findings.denoised = show_denoising(model, sample);
  } else {
    const std::vector<float> outputs = blend(scorer.predict(sample, model.networks), model.shares);
    const std::vector<float> targets = examples.targets_of(rows);
    if (data.objective.classifies()) {
      add_classification(findings, outputs, targets);
    } else {
      for (std::size_t i = 0; i < targets.size(); ++i) {
        if (std::isfinite(outputs[i])) findings.scatter.push_back({targets[i], outputs[i]});
      }
    }
    add_motifs(findings, data, finalists, scorer.runtime());
  }
  return findings;
}

}  // namespace covey::engine
