// Detecting. Images are scored in lots, and each output is then read by itself.
#include "engine/predict/detector.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/nn/boxes.h"
#include "engine/nn/metrics.h"
#include "engine/ops/ops.h"
#include "engine/tasks/box_rows.h"
#include "engine/tasks/image_rows.h"
#include "kernels/cpu/cpu.h"

namespace covey::engine {
namespace {

using kernels::PredictionField;

/// The floats, of all networks together, that a lot should give. Each lot loads the weights anew,
/// so it has some rows even if there are many networks.
constexpr Index kOutputsInLot = 1 << 24;
constexpr Index kFewestRowsInLot = 32;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// Views are untyped; the kernels' argument structs keep inputs read-only.
kernels::In<float> view_of(std::span<const float> values) {
  return {const_cast<float*>(values.data())};
}

}  // namespace

Detector::Detector(const Scorer& scorer, const Dataset& data, const Inputs& inputs,
                   std::vector<Network> networks, std::vector<double> shares)
    : scorer_(scorer),
      data_(data),
      inputs_(inputs),
      networks_(std::move(networks)),
      shares_(std::move(shares)) {
  for (const Network& network : std::span(networks_).first(shares_.empty() ? networks_.size() : 1))
    heads_.push_back(head_of(network));
}

Detector::Head Detector::head_of(const Network& network) const {
  const Index classes = scorer_.objective().outputs();
  Graph graph(Mode::evaluation, classes);
  const Tensor input = inputs_.record(batch_rows({.batch = 1}, graph.table(kListTable)));
  const Tensor output = scorer_.model().forward(Scope(graph, *network.settings), input);
  const Index count = output.size(3);
  Head head{.shape = {1, output.size(1), output.size(2), count, classes},
            .anchors = std::vector<float>(2 * count),
            .overlap = network.settings->at("model.overlap").real(),
            .threshold = network.settings->at("model.threshold").real()};
  const std::vector<float>& pairs = network.weights->at(kAnchors).values;
  for (Index i = 0; i < 2 * count; ++i) head.anchors[i % 2 * count + i / 2] = pairs[i];
  return head;
}

void Detector::run(std::span<const std::int32_t> rows, const OnOutput& on_output) const {
  Index floats = 0;
  for (std::size_t i = 0; i < networks_.size(); ++i)
    floats += heads_[std::min(i, heads_.size() - 1)].shape.count();
  const Index lot = std::max(kOutputsInLot / floats, kFewestRowsInLot);
  RowLists lists;
  lists.add(rows);
  for (Index first = 0; first < std::ssize(rows); first += lot) {
    const Index count = std::min(lot, std::ssize(rows) - first);
    std::vector<ScoreRequest> requests;
    requests.reserve(networks_.size());
    for (const Network& network : networks_) requests.push_back({network, {first, count}});
    std::vector<std::vector<float>> outputs(networks_.size());
    scorer_.score(inputs_, lists, requests, [&](std::size_t i, std::span<const float> own) {
      outputs[i].assign(own.begin(), own.end());
    });
    if (!shares_.empty()) outputs = {blend(outputs, shares_)};
    scorer_.runtime().pool().for_each(std::ssize(heads_) * count, [&](Index i, int /*thread*/) {
      const Index width = heads_[i / count].shape.count();
      on_output(i / count, first + i % count,
                std::span(outputs[i / count]).subspan(i % count * width, width));
    });
  }
}

void Detector::run_all(const OnOutput& on_output) const {
  RowLists lists;
  run(lists.rows(lists.add_all(data_.rows())), on_output);
}

io::ImageSize Detector::source_size(Index row) const {
  if (const auto& boxes = data_.data().boxes) return boxes->sizes[row];
  const kernels::ImageRange& image = images_of(data_).ranges[row];
  return {image.lines, image.positions};
}

/// A prediction gives a box for each class whose probability, times the objectness, is enough.
std::vector<Box> Detector::boxes_in(const Head& head, std::span<const float> output, Index row,
                                    double least_score) const {
  const kernels::RegionShape& shape = head.shape;
  const io::ImageSize size = source_size(row);
  std::vector<Box> boxes;
  for (Index i = 0; i < shape.predictions(); ++i) {
    const std::span<const float> own = output.subspan(i * shape.width(), shape.width());
    const double objectness = logistic(own[PredictionField::objectness]);
    if (!(objectness >= least_score)) continue;
    const auto edges = [&](int axis, Index cell, Index cells, double pixels) {
      const double centre = static_cast<double>(cell) + logistic(own[PredictionField::x + axis]);
      const double half = head.anchors[axis * shape.anchors + i % shape.anchors] *
                          std::exp(double{own[PredictionField::width + axis]}) / 2;
      const auto pixel = [&](double edge) {
        return static_cast<float>(std::clamp(edge / static_cast<double>(cells), 0.0, 1.0) * pixels);
      };
      return std::pair(pixel(centre - half), pixel(centre + half));
    };
    const Index cell = i / shape.anchors;
    const auto [left, right] = edges(0, cell % shape.positions, shape.positions, size.width);
    const auto [top, bottom] = edges(1, cell / shape.positions, shape.lines, size.height);
    if (!(left < right && top < bottom)) continue;

    const std::span<const float> logits = own.subspan(PredictionField::classes);
    const double total = log_sum_exp(logits);
    for (int label = 0; label < shape.classes; ++label) {
      const double score = objectness * std::exp(logits[label] - total);
      if (score >= least_score)
        boxes.push_back({left, top, right, bottom, label, static_cast<float>(score)});
    }
  }
  return suppress_overlaps(std::move(boxes), head.overlap);
}

double Detector::loss_of(const Head& head, std::span<const float> output, Index row) const {
  const BoxRows& rows = *data_.data().boxes;
  const Index slots = std::ssize(rows.boxes[row]);
  std::vector<float> boxes;
  append_boxes(rows, row, slots, boxes);
  std::vector<float> targets(head.shape.predictions() * kernels::TargetField::count);
  kernels::Cursor cursor;
  float prior_steps = 0;
  float loss = 0;
  kernels::cpu::run(kernels::RegionTargets{head.shape,
                                           slots,
                                           view_of(output),
                                           view_of(boxes),
                                           view_of(head.anchors),
                                           {&cursor},
                                           {&prior_steps},
                                           {targets.data()}});
  kernels::cpu::run(kernels::RegionLoss{head.shape, view_of(output), view_of(targets), {&loss}});
  return loss;
}

std::vector<Metrics> Detector::evaluate(std::span<const std::int32_t> rows) const {
  std::vector losses(heads_.size(), std::vector<double>(rows.size()));
  std::vector found(heads_.size(), std::vector<std::vector<Box>>(rows.size()));
  run(rows, [&](std::size_t head, Index place, std::span<const float> output) {
    losses[head][place] = loss_of(heads_[head], output, rows[place]);
    found[head][place] = boxes_in(heads_[head], output, rows[place], kLeastScore);
  });
  std::vector<std::vector<io::TrueBox>> truth;
  truth.reserve(rows.size());
  for (const std::int32_t row : rows) truth.push_back(data_.data().boxes->boxes[row]);
  std::vector<Metrics> result(heads_.size());
  scorer_.runtime().pool().for_each(std::ssize(heads_), [&](Index i, int /*thread*/) {
    const double sum = std::accumulate(losses[i].begin(), losses[i].end(), 0.0);
    const auto classes = static_cast<int>(heads_[i].shape.classes);
    result[i] = {{"loss", sum / static_cast<double>(rows.size())},
                 {"map50", mean_average_precision(found[i], truth, classes)}};
  });
  return result;
}

std::vector<Detections> Detector::detect() const {
  std::vector<Detections> result(data_.rows());
  const Head& head = heads_.front();
  run_all([&](std::size_t /*head*/, Index row, std::span<const float> output) {
    const auto [height, width] = source_size(row);
    result[row] = {height, width, boxes_in(head, output, row, head.threshold)};
  });
  return result;
}

std::vector<float> Detector::raw_outputs() const {
  std::vector<float> result(data_.rows() * heads_.front().shape.count());
  run_all([&](std::size_t /*head*/, Index row, std::span<const float> output) {
    std::ranges::copy(output, result.begin() + row * std::ssize(output));
  });
  return result;
}

}  // namespace covey::engine
