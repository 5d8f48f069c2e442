// The public Pack: a job's members, stepped by the caller in place of a sweep.
#include <covey/error.h>
#include <covey/pack.h>
#include <covey/version.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <utility>

#include "engine/nn/weights.h"
#include "engine/ops/ops.h"
#include "engine/predict/evaluation.h"
#include "engine/predict/predictor.h"
#include "engine/sweep/job.h"
#include "io/machine.h"

namespace covey {

using engine::Index;
using engine::MemberState;

struct Pack::Data {
  struct Entry {
    engine::MemberId id{};
    const engine::Trial* trial = nullptr;
    MemberState state{};
    Index summed_since = 0;  ///< The step at which the sum of losses was cleared.

    const engine::Graph& graph() const { return *trial->program->graph; }
  };

  Data(Model given_model, const Splits& splits, const Spec& spec, const Context& context)
      : model(std::move(given_model)),
        options{.context = context},
        job(model, splits, spec, options) {
    std::map<const engine::Program*, Index> counts;
    for (const engine::Member& member : job.members) {
      places[member.id.text()] = entries.size();
      entries.push_back({member.id, member.trial});
      ++counts[member.trial->program.get()];
    }
    check_memory(counts);
    for (const auto& [program, count] : counts)
      executors[program] = job.runtime.device().load(program->plan, job.data.tables());
    engine::ThreadPool& pool = job.runtime.pool();
    pool.for_each(std::ssize(entries), [&](Index i, int /*thread*/) {
      entries[i].state = initial_state(entries[i].id, *entries[i].trial, job.data, pool.sharer());
    });
    job.runtime.announce_device();
    job.runtime.device().leave();
  }

  ~Data() {
    try {
      job.runtime.device().enter();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a GPU that is lost holds nothing.
    }
  }
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;

  /// Between calls, the thread may use another GPU or pack, and the pack may go to another thread.
  class Working {
   public:
    explicit Working(Data& data) : data_(data) {
      data.check_idle();
      data.job.runtime.device().enter();
      data.is_working = true;
    }
    ~Working() {
      data_.is_working = false;
      data_.job.runtime.device().leave();
    }
    Working(const Working&) = delete;
    Working& operator=(const Working&) = delete;

   private:
    Data& data_;
  };

  void check_idle() const {
    engine::require(!is_working,
                    "a pack cannot be used from its own callback, since it is changing");
  }

  /// Only one program at a time keeps its working memory.
  engine::Executor& executor_of(const engine::Program* program) {
    engine::Executor* executor = executors.at(program).get();
    if (last_used != nullptr && last_used != executor) last_used->rest();
    last_used = executor;
    return *executor;
  }

  void check_memory(const std::map<const engine::Program*, Index>& counts) const {
    const engine::Device& device = job.runtime.device();
    Index bytes = 0;
    Index working = 0;
    for (const auto& [program, count] : counts) {
      const Index state = count * program->plan.state_bytes();
      bytes += state;
      if (device.is_host())
        working = std::max(working, device.pack_bytes(program->plan, count) - state);
    }
    bytes += working;
    const Index free = io::free_memory();
    engine::require(bytes <= free,
                    "the pack's members take {} MiB, but only {} MiB are free; use fewer trials, "
                    "folds or seeds",
                    bytes >> 20, free >> 20);
  }

  const Entry& find(std::string_view member) const {
    check_idle();
    const auto found = places.find(member);
    engine::require(found != places.end(), "the pack has no member \"{}\"; its first is {}", member,
                    entries.front().id.text());
    return entries[found->second];
  }

  Model model;
  TrainOptions options;
  engine::Job job;
  std::vector<Entry> entries;
  std::map<std::string, std::size_t, std::less<>> places;
  std::map<const engine::Program*, std::unique_ptr<engine::Executor>> executors;
  engine::Executor* last_used = nullptr;
  bool is_working = false;
};

Pack::Pack(const Model& model, const Splits& data, const Spec& spec, const Context& context)
    : data_(std::make_unique<Data>(model, data, spec, context)) {}
Pack::Pack(Pack&& other) noexcept = default;
Pack& Pack::operator=(Pack&& other) noexcept = default;
Pack::~Pack() = default;

bool Pack::step(std::int64_t steps) {
  engine::require(steps > 0, "a pack cannot take {} steps; give 1 or more", steps);
  const Data::Working working(*data_);
  // Those of one program with as many steps to take run together.
  std::map<std::pair<const engine::Program*, Index>, std::vector<Data::Entry*>> groups;
  double total = 0;
  for (Data::Entry& entry : data_->entries) {
    const Index own = std::min<Index>(steps, entry.trial->steps - entry.state.cursor.step);
    if (own == 0) continue;
    groups[{entry.trial->program.get(), own}].push_back(&entry);
    total += static_cast<double>(own * entry.trial->batch);
  }

  const engine::Stopwatch watch;
  double before = 0;
  for (const auto& [key, group] : groups) {
    std::vector<MemberState*> states;
    states.reserve(group.size());
    for (Data::Entry* entry : group) {
      entry->state.cursor.loss_sum = 0;
      entry->summed_since = entry->state.cursor.step;
      states.push_back(&entry->state);
    }
    const Index batch = group.front()->trial->batch;
    const auto report = [&](Index member_steps) {
      const double samples = before + static_cast<double>(member_steps * batch);
      return data_->job.runtime.report({"search", samples / total, samples, watch.seconds()});
    };
    if (!data_->executor_of(key.first).run(states, key.second, report))
      throw Interrupted("interrupted");
    before += static_cast<double>(std::ssize(group) * key.second * batch);
  }
  return !groups.empty();
}

std::vector<std::string> Pack::members() const {
  std::vector<std::string> ids;
  ids.reserve(data_->entries.size());
  for (const Data::Entry& entry : data_->entries) ids.push_back(entry.id.text());
  return ids;
}

Settings Pack::settings(std::string_view member) const { return data_->find(member).trial->drawn; }

std::int64_t Pack::steps_done(std::string_view member) const {
  return data_->find(member).state.cursor.step;
}

double Pack::loss(std::string_view member) const {
  const Data::Entry& entry = data_->find(member);
  const Index steps = entry.state.cursor.step - entry.summed_since;
  if (steps == 0) return std::numeric_limits<double>::quiet_NaN();
  return data_->job.data.objective.restore_loss(entry.state.cursor.loss_sum /
                                                static_cast<double>(steps));
}

Weights Pack::weights(std::string_view member) const {
  const Data::Entry& entry = data_->find(member);
  Weights weights = engine::named_weights(entry.graph().parameters(), entry.state.weights);
  weights.merge(engine::named_weights(entry.graph().statistics(), entry.state.statistics));
  return weights;
}

/// Gradients live only during a step. So a copy takes the step, by the very kernels that train,
/// with an optimizer whose first moments are then the gradients and nothing else.
Weights Pack::gradients(std::string_view member) const {
  const Data::Entry& entry = data_->find(member);
  MemberState copy = entry.state;
  copy.optimizer = {.method = copy.optimizer.method, .beta1 = 0, .steps = copy.optimizer.steps};
  std::ranges::fill(copy.first_moments, 0.0F);
  for (kernels::Segment& segment : copy.segments) segment.l1 = 0;
  const Data::Working working(*data_);
  data_->executor_of(entry.trial->program.get()).run(std::array{&copy}, 1, {});
  return engine::named_weights(entry.graph().parameters(), copy.first_moments);
}

Metrics Pack::validate(std::string_view member) const {
  const Data::Entry& entry = data_->find(member);
  const engine::TrainingData& data = data_->job.data;
  const Weights own = weights(member);
  const std::array requests{
      engine::ScoreRequest{{&entry.trial->settings, &own}, data.folds.at(*entry.id.fold).valid}};
  const Data::Working working(*data_);
  return evaluate_lists(data_->job.scorer, {data.valid, data.valid_inputs, data.lists}, requests)
      .front();
}

Predictor Pack::predictor(std::string_view member) const {
  const Data::Entry& entry = data_->find(member);
  io::Checkpoint checkpoint{.kind = io::CheckpointKind::model,
                            .written_by = std::string(version()),
                            .model = data_->model.name,
                            .spec = data_->job.spec.text(),
                            .task = data_->job.data.learned,
                            .members = {{.id = entry.id.text(),
                                         .step = entry.state.cursor.step,
                                         .settings = entry.trial->drawn,
                                         .tensors = weights(member)}}};
  return Predictor(engine::make_predictor(data_->model, std::move(checkpoint)));
}

}  // namespace covey
