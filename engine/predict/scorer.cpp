// Scoring is training without the update: a member's cursor walks its list in order, and each step
// stores its outputs. The last batch runs on into the list's start, and those outputs are dropped.
#include "engine/predict/scorer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

constexpr Index kLargestBatch = 256;
constexpr Index kResultBytesPerPack = 32 << 20;
constexpr Index kFewestRowsToSplit = 512;

/// A row's output does not depend on its batch, so the device may ask for a larger one.
Index batch_for(const Inputs& inputs, const Device& device) {
  const Index factor = device.batch_factor();
  const auto fitting = static_cast<std::uint64_t>(
      std::max<Index>(factor * inputs.batch_elements / inputs.row_elements, 1));
  const auto all = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(inputs.rows)));
  return std::min({all, static_cast<Index>(std::bit_floor(fitting)), factor * kLargestBatch});
}

/// What all requests with the same settings share.
struct Recorded {
  std::shared_ptr<const Program> program;
  std::vector<float> scalars;
};

}  // namespace

Scorer::Scorer(Runtime& runtime, const Model& model, const ResolvedSpec& spec,
               const Settings& learned, Index pack_cap)
    : runtime_(runtime),
      model_(model),
      spec_(spec),
      learned_(learned),
      objective_(Objective::from(learned).judged_by(model, spec)),
      pack_cap_(pack_cap) {}

std::unique_ptr<Graph> Scorer::record(const Settings& settings, const Inputs& inputs,
                                      Index steps) const {
  auto graph = std::make_unique<Graph>(Mode::evaluation, objective_.outputs());
  const Tensor rows =
      batch_rows({.batch = batch_for(inputs, runtime_.device())}, graph->table(kListTable));
  store_step(record_forward(model_, settings, inputs, objective_, rows), steps);
  advance(*graph, {});
  graph->prune();
  return graph;
}

void Scorer::run(Executor& executor, std::span<MemberState* const> pack, Index steps,
                 Index step_elements) const {
  const auto on_steps = [&](Index done) {
    if (!progress_) return runtime_.carry_on();
    const double elements = progress_->done + static_cast<double>(done * step_elements);
    const double fraction = std::min(elements / progress_->elements, 1.0);
    return runtime_.report({"predict", fraction, fraction * static_cast<double>(progress_->rows),
                            progress_->watch.seconds()});
  };
  if (!executor.run(pack, steps, on_steps)) throw Interrupted("interrupted");
  if (progress_) progress_->done += static_cast<double>(std::ssize(pack) * steps * step_elements);
}

void Scorer::check(const Inputs& inputs, const Settings& settings) const {
  Device& device = runtime_.device();
  const Plan plan = make_plan(*record(settings, inputs, 1));
  pack_size(device, plan, 1, 1);
  device.check(plan);
}

void Scorer::score(const Inputs& inputs, const RowLists& lists,
                   std::span<const ScoreRequest> requests, const OnOutputs& on_outputs) const {
  const Index batch = batch_for(inputs, runtime_.device());
  Index steps = 0;
  for (const ScoreRequest& request : requests)
    steps = std::max(steps, kernels::ceil_div(request.rows.count, batch));

  Programs programs;
  std::map<const Settings*, Recorded> recorded;
  std::map<const Program*, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    Recorded& entry = recorded[requests[i].network.settings];
    if (!entry.program) {
      auto graph = record(*requests[i].network.settings, inputs, steps);
      entry.scalars = scalars_of(*graph);
      entry.program = programs.intern(std::move(graph));
    }
    groups[entry.program.get()].push_back(i);
  }

  std::vector<Table> tables(kFirstInputTable);
  tables[kListTable] = lists.table();
  tables.insert(tables.end(), inputs.tables.begin(), inputs.tables.end());
  Device& device = runtime_.device();
  for (const auto& program : programs.all()) {
    const std::vector<std::size_t>& group = groups[program.get()];
    const Index result_bytes = program->plan.bytes[Storage::results];
    const Index wanted =
        std::min(std::ssize(group), std::max(kResultBytesPerPack / result_bytes, device.width()));
    const Index size = pack_size(device, program->plan, wanted, pack_cap_);
    const std::unique_ptr<Executor> executor = device.load(program->plan, tables);

    for (Index first = 0; first < std::ssize(group); first += size) {
      std::vector<MemberState> states(std::min(size, std::ssize(group) - first));
      std::vector<MemberState*> pack(states.size());
      runtime_.pool().for_each(std::ssize(states), [&](Index i, int /*thread*/) {
        const auto& [network, rows] = requests[group[first + i]];
        FlatWeights flat =
            flat_weights(*program->graph, *network.weights, runtime_.pool().sharer());
        states[i] = {.weights = std::move(flat.weights),
                     .statistics = std::move(flat.statistics),
                     .scalars = recorded.at(network.settings).scalars,
                     .cursor = {.list_begin = rows.begin, .list_count = rows.count},
                     .results = std::vector<float>(result_bytes / sizeof(float))};
        pack[i] = &states[i];
      });
      run(*executor, pack, steps, batch * inputs.row_elements);
      runtime_.pool().for_each(std::ssize(states), [&](Index i, int /*thread*/) {
        const std::size_t request = group[first + i];
        const Index rows = requests[request].rows.count;
        const Index width = std::ssize(states[i].results) / (steps * batch);
        on_outputs(request,
                   objective_.restore(std::span(states[i].results).first(rows * width), rows));
      });
    }
  }
}

/// When networks are few, each takes a part of the rows several times over, as if it were several.
std::vector<std::vector<float>> Scorer::score_all_rows(const Inputs& inputs,
                                                       std::span<const Network> networks) const {
  RowLists lists;
  lists.add_all(inputs.rows);
  const Index parts = kernels::ceil_div(runtime_.device().width(), std::ssize(networks));
  const Index part_rows = std::max({kernels::ceil_div(inputs.rows, parts), kFewestRowsToSplit,
                                    batch_for(inputs, runtime_.device())});
  std::vector<ScoreRequest> requests;
  for (const Network& network : networks) {
    for (Index begin = 0; begin < inputs.rows; begin += part_rows) {
      requests.push_back({network, {begin, std::min(part_rows, inputs.rows - begin)}});
    }
  }
  std::vector<std::vector<float>> result(networks.size());
  const Index width =
      objective_.kind() == Objective::Kind::denoising ? inputs.row_elements : objective_.outputs();
  for (std::vector<float>& each : result) each.resize(inputs.rows * width);
  const std::size_t per_network = requests.size() / networks.size();
  score(inputs, lists, requests, [&](std::size_t request, std::span<const float> outputs) {
    std::ranges::copy(outputs,
                      result[request / per_network].begin() + requests[request].rows.begin * width);
  });
  return result;
}

std::vector<std::vector<float>> Scorer::predict(const Dataset& data,
                                                std::span<const Network> networks) const {
  const TaskDefinition& task = definition_of(model_.task);
  const Inputs whole = task.inputs(data, learned_, spec_);
  const Index width = objective_.outputs();
  std::vector<std::vector<float>> result(networks.size());
  std::vector<Network> uncut;
  for (std::size_t n = 0; n < networks.size(); ++n) {
    const auto keep_largest = [&](const Inputs& pieces) {
      result[n].resize(whole.rows * width, -std::numeric_limits<float>::infinity());
      const std::vector<float> outputs = score_all_rows(pieces, networks.subspan(n, 1)).front();
      for (Index i = 0; i < pieces.rows * width; ++i) {
        float& best = result[n][pieces.owners[i / width] * width + i % width];
        if (outputs[i] > best || std::isnan(outputs[i])) best = outputs[i];
      }
    };
    if (!task.cut(data, learned_, *networks[n].settings, keep_largest))
      uncut.push_back(networks[n]);
  }
  if (uncut.empty()) return result;

  std::vector<std::vector<float>> outputs = score_all_rows(whole, uncut);
  auto next = outputs.begin();
  for (std::vector<float>& each : result) {
    if (each.empty()) each = std::move(*next++);
  }
  return result;
}

std::vector<float> blend(std::span<const std::vector<float>> outputs,
                         std::span<const double> weights) {
  std::vector<float> result(outputs.front().size());
  for (std::size_t row = 0; row < result.size(); ++row) {
    double sum = 0;
    double total = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      sum += weights[i] * outputs[i][row];
      total += weights[i];
    }
    result[row] = static_cast<float>(sum / total);
  }
  return result;
}

}  // namespace covey::engine
