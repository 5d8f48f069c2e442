// What predicting does round the networks, in ONNX: scaling the input, cutting it into windows,
// counting votes, restoring the targets' units and blending an ensemble.
#include "engine/export/onnx_model.h"

#include <covey/version.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "engine/export/onnx_network.h"
#include "engine/ops/ops.h"
#include "engine/tasks/normal.h"

namespace covey::engine {
namespace {

constexpr const char* kOnnxInput = "input";
constexpr const char* kOnnxOutput = "output";

/// What a task's rows are to ONNX.
struct OnnxRows {
  Shape shape{};                          ///< As in training.
  std::vector<std::string> positional{};  ///< The names of its first axes, if they may be free.
  std::string description{};
  std::string prepared = kOnnxInput;  ///< The input as the networks take it.
};

/// A mean is taken away in two floats, so that one far larger than its deviation loses nothing.
std::string standardised_in_onnx(OnnxBuilder& onnx, const Settings& learned) {
  std::vector<double> means = reals_of(learned.at("column_mean"));
  std::vector<double> rests = means;
  for (double& rest : rests) rest -= static_cast<float>(rest);
  const Shape shape{std::ssize(means)};
  std::string x = onnx.op("Sub", {kOnnxInput, onnx.reals(shape, means)});
  x = onnx.op("Sub", {x, onnx.reals(shape, rests)});
  return onnx.op("Div", {x, onnx.reals(shape, reals_of(learned.at("column_scale")))});
}

std::string normalised_in_onnx(OnnxBuilder& onnx, const ResolvedSpec& spec) {
  const std::vector<double> normal = normal_in(spec);
  const Index channels = std::ssize(normal) / 2;
  const auto middle = normal.begin() + channels;
  const std::string gains = onnx.reals({channels}, {normal.begin(), middle});
  const std::string scaled = onnx.op("Mul", {kOnnxInput, gains});
  return onnx.op("Add", {scaled, onnx.reals({channels}, {middle, normal.end()})});
}

OnnxRows onnx_rows_of(const Predictor& predictor, OnnxBuilder& onnx) {
  const Predictor::Data& own = Predictor::Data::of(predictor);
  const Settings& learned = own.checkpoint.task;
  const TaskDefinition& task = definition_of(own.model.task);
  const Dataset example = task.example(learned, own.spec);
  Graph graph(Mode::evaluation);
  const Shape batch = task.inputs(example, learned, own.spec)
                          .record(batch_rows({.batch = 1}, graph.table(kListTable)))
                          .shape();
  const Shape shape(batch.begin() + 1, batch.end());

  if (!predictor.alphabet().empty()) {
    return {shape,
            {"length"},
            fmt::format("Sequences of one length, one-hot in the order {}; N is 0.25 in each",
                        predictor.alphabet())};
  }
  if (std::holds_alternative<ImageRows>(example.data().inputs)) {
    return {shape,
            {"height", "width"},
            "Images with channels last, black at 0 and white at 1",
            predictor.denoises() ? kOnnxInput : normalised_in_onnx(onnx, own.spec)};
  }
  return {shape,
          {},
          "Rows of numbers in their own units",
          learned.contains("column_mean") ? standardised_in_onnx(onnx, learned) : kOnnxInput};
}

/// [batch, length, 4] to [batch x windows, window, 4]. A shorter sequence is one window.
std::string windows_in_onnx(OnnxBuilder& onnx, const std::string& x, Index window) {
  const std::string one = onnx.integer(1);
  const auto up_to = [&](const std::string& end) {
    return onnx.op("Range", {onnx.integer(0), onnx.op("Squeeze", {end}), one});
  };
  const std::string length = onnx.size_of(x, 1);
  const std::string size = onnx.op("Min", {length, onnx.integer(window)});
  const std::string starts = up_to(onnx.op("Add", {onnx.op("Sub", {length, size}), one}));
  const std::string places =
      onnx.op("Add", {onnx.op("Unsqueeze", {starts, onnx.integers({1})}), up_to(size)});
  const std::string windows = onnx.op("Gather", {x, places}, {{"axis", Index{1}}});
  const std::string shape =
      onnx.concat({onnx.integers({-1}), size, onnx.integers({kernels::kBases})}, 0);
  return onnx.op("Reshape", {windows, shape});
}

/// As Objective::restore, to [rows, outputs].
std::string restored_in_onnx(OnnxBuilder& onnx, std::string y, const Shape& shape,
                             const Settings& learned) {
  const Objective objective = Objective::from(learned);
  if (objective.kind() == Objective::Kind::classes && shape.size() == 3 && shape[1] > 1) {
    constexpr Index kFloatType = 1;
    const std::string votes = onnx.op("Cast", {onnx.size_of(y, 1)}, {{"to", kFloatType}});
    y = onnx.reduce("ReduceLogSumExp", onnx.op("LogSoftmax", {y}, {{"axis", Index{2}}}), {1});
    return onnx.op("Sub", {y, onnx.op("Log", {votes})});
  }
  if (shape.size() != 2) y = onnx.op("Reshape", {y, onnx.integers({-1, objective.outputs()})});
  if (objective.kind() != Objective::Kind::regression) return y;
  y = onnx.op("Mul", {y, onnx.real(learned.at("target_scale").real())});
  return onnx.op("Add", {y, onnx.real(learned.at("target_mean").real())});
}

/// One member's [batch, outputs]. `window` is 0 if it takes its rows whole.
std::string row_outputs_in_onnx(OnnxBuilder& onnx, const OnnxNetwork& network, const OnnxRows& rows,
                                Index window, const Settings& learned) {
  require(window == 0 || network.takes_any_size() || window == rows.shape.front(),
          "it has weights for each of {} positions, so model.window must be that or 0, not {}",
          rows.shape.front(), window);
  const std::string x = window == 0 ? rows.prepared : windows_in_onnx(onnx, rows.prepared, window);
  std::string y = restored_in_onnx(onnx, network.add_to(onnx, x), network.output_shape(), learned);
  if (window == 0) return y;
  const Index outputs = Objective::from(learned).outputs();
  const std::string shape =
      onnx.concat({onnx.size_of(kOnnxInput, 0), onnx.integers({-1, outputs})}, 0);
  return onnx.reduce("ReduceMax", onnx.op("Reshape", {y, shape}), {1});
}

std::string describe_onnx_output(const Objective& objective) {
  switch (objective.kind()) {
    case Objective::Kind::binary:
      return "The logit of label 1";
    case Objective::Kind::classes:
      return "A logit for each of the classes in the metadata";
    case Objective::Kind::denoising:
      return "The denoised images, not clamped";
    case Objective::Kind::detection:
      return "For each cell and anchor: x, y, width, height, objectness and class logits, all raw";
    default:
      return "Values in the targets' own units";
  }
}

Settings onnx_metadata(const Predictor& predictor) {
  const Predictor::Data& own = Predictor::Data::of(predictor);
  const std::vector<std::string> members = predictor.members();
  Settings metadata{{"model", own.model.name},
                    {"members", Value::List(members.begin(), members.end())}};
  if (!own.checkpoint.run.empty()) metadata["run"] = own.checkpoint.run;
  if (!predictor.alphabet().empty()) metadata["alphabet"] = predictor.alphabet();
  for (const char* key : {"classes", "columns"}) {
    if (own.checkpoint.task.contains(key)) metadata[key] = own.checkpoint.task.at(key);
  }
  if (!predictor.detects()) return metadata;
  const std::vector<float>& sizes = own.checkpoint.members.front().tensors.at(kAnchors).values;
  Value::List anchors;
  for (std::size_t i = 0; i < sizes.size(); i += 2)
    anchors.emplace_back(Value::List{double{sizes[i]}, double{sizes[i + 1]}});
  metadata["anchors"] = anchors;
  return metadata;
}

}  // namespace

io::OnnxModel onnx_model_of(const Predictor& predictor) {
  const Predictor::Data& own = Predictor::Data::of(predictor);
  const Objective objective = Objective::from(own.checkpoint.task);
  const bool gives_images = predictor.denoises() || predictor.detects();
  io::OnnxModel model{.name = own.model.name,
                      .written_by = std::string(version()),
                      .metadata = onnx_metadata(predictor)};
  OnnxBuilder onnx(model.graph, "");
  const OnnxRows rows = onnx_rows_of(predictor, onnx);
  const std::vector<double> shares = own.shares();
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);

  std::vector<OnnxNetwork> networks;
  std::vector<std::string> terms;
  bool any_size = true;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const OnnxNetwork& network =
        networks.emplace_back(own, i, rows.shape, std::ssize(rows.positional));
    OnnxBuilder member(model.graph, own.checkpoint.members[i].id + '/');
    const Index window =
        predictor.alphabet().empty() ? 0 : own.settings[i].at("model.window").integer();
    const std::string y =
        gives_images ? network.add_to(member, rows.prepared)
                     : row_outputs_in_onnx(member, network, rows, window, own.checkpoint.task);
    terms.push_back(shares.size() == 1 ? y : onnx.op("Mul", {y, onnx.real(shares[i] / total)}));
    any_size = any_size && (network.takes_any_size() || window > 0);
  }
  model.graph.nodes.push_back({terms.size() == 1 ? "Identity" : "Sum", terms, kOnnxOutput});

  std::vector<io::OnnxAxis> axes{"batch"};
  axes.insert(axes.end(), rows.shape.begin(), rows.shape.end());
  if (any_size) std::ranges::copy(rows.positional, axes.begin() + 1);
  model.input = {kOnnxInput, axes, rows.description};
  model.output = {kOnnxOutput, {"batch", objective.outputs()}, describe_onnx_output(objective)};
  if (gives_images) model.output.axes = networks.front().output_axes(axes);
  return model;
}

}  // namespace covey::engine
