// Finding first-layer filters in a fused graph, and scanning with them.
#include "engine/predict/filters.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "engine/ops/ops.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/flush.h"

namespace covey::engine {
namespace {

constexpr Index kRowsInScan = 512;

/// A node that convolves the bases, whichever kernel it calls.
struct BaseReader {
  kernels::ConvShape shape{};
  bool reverse = false;
  bool gated = false;
};

/// Null unless a call of this kernel made the node's first input.
template <class Args>
const Node* maker_of_input(const Graph& graph, const Node& node) {
  const auto found = std::ranges::find_if(graph.nodes(), [&](const Node& each) {
    return each.as<Args>() != nullptr && each.outputs.front() == node.inputs.front();
  });
  return found == graph.nodes().end() ? nullptr : &*found;
}

std::optional<BaseReader> as_base_reader(const Graph& graph, const Node& node) {
  if (const auto* scan = node.as<kernels::MotifScan>()) {
    const bool gated = std::ranges::any_of(graph.nodes(), [&](const Node& next) {
      const auto* unary = next.as<kernels::Unary>();
      return unary != nullptr && unary->op == kernels::UnaryOp::relu &&
             next.inputs.front() == node.outputs.front();
    });
    const kernels::ScanShape& shape = scan->shape;
    return BaseReader{{.outputs = shape.motifs,
                       .kernel = shape.kernel,
                       .padding = shape.padding,
                       .fill = shape.fill},
                      shape.reverse,
                      gated};
  }
  const auto* conv = node.as<kernels::Conv>();
  // A filter of a group sees only some of the four bases.
  if (conv == nullptr || conv->shape.groups != 1) return std::nullopt;
  const Node* reversal = maker_of_input<kernels::ReverseComplement>(graph, node);
  if (maker_of_input<kernels::OneHot>(graph, reversal != nullptr ? *reversal : node) == nullptr)
    return std::nullopt;
  const bool is_plain = node.inputs[4] == kAbsent && node.inputs[5] == kAbsent;  // No sum or slope.
  return BaseReader{conv->shape, reversal != nullptr, conv->relu && is_plain};
}

/// The gaps of a dilated filter become taps that weigh nothing.
FilterBank bank_for(const BaseReader& reader, const float* weight, const float* bias) {
  const kernels::ConvShape& shape = reader.shape;
  const Index tap_size = kernels::kBases * shape.outputs;
  FilterBank bank{.filters = shape.outputs,
                  .width = shape.span(),
                  .padding = std::min(shape.padding, shape.span() - 1),
                  .fill = shape.fill == 0 ? 0 : 0.25F,
                  .gated = true,
                  .weight = std::vector<float>(shape.span() * tap_size),
                  .bias = std::vector<float>(shape.outputs)};
  for (Index tap = 0; tap < shape.kernel; ++tap)
    std::copy_n(weight + tap * tap_size, tap_size, &bank.weight[tap * shape.dilation * tap_size]);
  if (bias != nullptr) std::copy_n(bias, shape.outputs, bank.bias.begin());
  return bank;
}

void scan_rows(FilterBank bank, const SequenceRows& rows, Index first, std::span<Hit> hits) {
  const Index count = std::ssize(hits) / bank.filters;
  std::vector<std::int32_t> lengths(count);
  for (Index i = 0; i < count; ++i)
    lengths[i] = static_cast<std::int32_t>(rows.ranges[first + i].length);
  const Index positions = std::max<Index>(std::ranges::max(lengths), bank.width);
  std::vector<std::uint8_t> bases(count * positions, kernels::kBaseN);
  for (Index i = 0; i < count; ++i) std::ranges::copy(rows.row(first + i), &bases[i * positions]);

  std::vector<float> scores(hits.size());
  std::vector<std::int32_t> where(hits.size());
  const kernels::cpu::FlushDenormals flush;
  for (const bool reverse : {false, true}) {
    if (!(reverse ? bank.other_strand : bank.given_strand)) continue;
    kernels::cpu::run(kernels::MotifScan{
        .shape = {count, positions, bank.filters, bank.width, bank.padding, bank.fill, reverse},
        .bases = {bases.data()},
        .lengths = {lengths.data()},
        .weight = {bank.weight.data()},
        .bias = {bank.bias.data()},
        .y = {scores.data()},
        .where = {where.data()}});
    for (std::size_t i = 0; i < hits.size(); ++i) {
      if (where[i] >= 0 && scores[i] > hits[i].score)
        hits[i] = {scores[i], static_cast<std::int32_t>(where[i] - bank.padding), reverse};
    }
  }
}

}  // namespace

std::vector<FilterBank> filter_banks(const Predictor::Data& predictor, std::size_t member) {
  Settings settings = predictor.settings[member];
  settings["engine.fusion"] = true;  // Which folds batch norms, and shows the ReLUs.
  const Settings& learned = predictor.checkpoint.task;
  const TaskDefinition& task = definition_of(predictor.model.task);
  const Inputs inputs = task.inputs(task.example(learned, predictor.spec), learned, predictor.spec);
  const Objective objective = Objective::from(learned);
  Graph graph(Mode::evaluation, objective.outputs());
  record_forward(predictor.model, settings, inputs, objective,
                 batch_rows({.batch = 2}, graph.table(kListTable)));

  std::vector<FilterBank> banks;
  std::optional<FlatWeights> flat;
  for (const Node& node : graph.nodes()) {
    const std::optional<BaseReader> reader = as_base_reader(graph, node);
    if (!reader) continue;
    // Both kernels take the weight third, and the bias fourth.
    const auto parameter = std::ranges::find(graph.parameters(), node.inputs[2], &Parameter::value);
    if (parameter == graph.parameters().end()) continue;
    if (std::ranges::count(banks, parameter->name, &FilterBank::parameter) == 0) {
      if (!flat) flat = flat_weights(graph, predictor.checkpoint.members[member].tensors);
      const ValueId bias = node.inputs[3];
      const bool has_bias = bias != kAbsent && graph.info(bias).storage == Storage::weights;
      banks.push_back(bank_for(*reader, &flat->weights[parameter->offset],
                               has_bias ? &flat->weights[graph.info(bias).offset] : nullptr));
      banks.back().parameter = parameter->name;
    }
    FilterBank& bank = *std::ranges::find(banks, parameter->name, &FilterBank::parameter);
    (reader->reverse ? bank.other_strand : bank.given_strand) = true;
    bank.gated = bank.gated && reader->gated;
  }
  return banks;
}

std::vector<Hit> best_hits(const FilterBank& bank, const SequenceRows& rows, ThreadPool& pool) {
  const Index count = std::ssize(rows.ranges);
  std::vector<Hit> hits(count * bank.filters, {.score = -std::numeric_limits<float>::infinity()});
  pool.for_each(kernels::ceil_div(count, kRowsInScan), [&](Index part, int /*thread*/) {
    const Index first = part * kRowsInScan;
    const Index size = std::min(kRowsInScan, count - first);
    scan_rows(bank, rows, first,
              std::span(hits).subspan(first * bank.filters, size * bank.filters));
  });
  return hits;
}

}  // namespace covey::engine
