// A model's own loss. Outputs are judged by a graph that reads them from a table, so that the same
// code serves a member, an ensemble and any device.
#include "engine/tasks/own_loss.h"

#include <array>
#include <numeric>

#include "engine/ops/ops.h"
#include "engine/plan/cpu_device.h"
#include "engine/tasks/task.h"

namespace covey::engine {
namespace {

constexpr Index kRowsJudgedAtOnce = 64;

template <class T>
Table borrowed_table(std::span<const T> elements) {
  return {{std::shared_ptr<const void>(), elements.data()},
          static_cast<Index>(elements.size_bytes())};
}

}  // namespace

OwnLoss::OwnLoss(const Model& model, const ResolvedSpec& spec, Index outputs, Index targets)
    : model_(model.name), loss_(model.loss), outputs_(outputs), targets_(targets) {
  const Settings drawn = spec.draw(0);
  Settings common = spec.settings(drawn);
  std::string varying;
  for (const auto& [key, value] : drawn) {
    common.erase(key);
    varying += (varying.empty() ? "" : ", ") + key;
  }
  try {
    for (const Index batch : {kRowsJudgedAtOnce, Index{1}})
      passes_.push_back(record_pass(common, batch));
  } catch (const InputError&) {
    record_pass(spec.settings(drawn), kRowsJudgedAtOnce);  // Throws if the cause is another.
    if (!passes_.empty()) throw;
    throw InputError(
        fmt::format("model {}: its loss reads a key that varies between trials ({}), so their "
                    "losses cannot be compared; read it only if scope.training()",
                    model_, varying));
  }
}

Tensor OwnLoss::record(const Settings& settings, Tensor output, Tensor target) const {
  Graph& graph = output.graph();
  const std::size_t known = graph.parameters().size();
  const Tensor loss = loss_(Scope(graph, settings), output, target);
  require(static_cast<bool>(loss), "model {}: its loss gives a tensor that has no value", model_);
  require(graph.parameters().size() == known,
          "model {}: its loss uses a parameter, but may depend only on outputs, targets and keys",
          model_);
  return mean_of_all(loss);
}

OwnLoss::Pass OwnLoss::record_pass(const Settings& settings, Index batch) const {
  Graph graph(Mode::evaluation, outputs_);
  const Tensor rows = batch_rows({.batch = batch}, graph.table(kListTable));
  const auto gather = [&](Index table, Index width) {
    return gather_rows(rows, graph.table(table), width == 1 ? Shape{} : Shape{width});
  };
  const Tensor output = gather(kFirstInputTable, outputs_);
  advance(graph, record(settings, output, gather(kTargetTable, targets_)));
  graph.prune();
  const std::vector<double>& scalars = graph.constants().scalars;
  return {batch, make_plan(graph), {scalars.begin(), scalars.end()}};
}

double OwnLoss::mean(std::span<const float> outputs, std::span<const float> targets) const {
  std::vector<std::int32_t> rows(targets.size() / targets_);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<Table> tables(kFirstInputTable + 1);
  tables[kListTable] = borrowed_table<std::int32_t>(rows);
  tables[kTargetTable] = borrowed_table(targets);
  tables[kFirstInputTable] = borrowed_table(outputs);

  ThreadPool caller(1);
  const std::unique_ptr<Device> device = make_cpu_device(caller);
  double sum = 0;
  Index done = 0;
  for (const Pass& pass : passes_) {
    const Index steps = (std::ssize(rows) - done) / pass.batch;
    if (steps == 0) continue;
    MemberState state{.scalars = pass.scalars,
                      .cursor = {.list_begin = done, .list_count = steps * pass.batch}};
    device->load(pass.plan, tables)->run(std::array{&state}, steps, {});
    sum += state.cursor.loss_sum * static_cast<double>(pass.batch);
    done += steps * pass.batch;
  }
  return sum / static_cast<double>(done);
}

}  // namespace covey::engine
