// From a spec to trials and members; and the dry run, which stops there.
#include "engine/sweep/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/ops/ops.h"
#include "engine/predict/denoiser.h"
#include "engine/predict/start.h"
#include "engine/sweep/records.h"
#include "engine/sweep/spread/dealer.h"
#include "io/run_folder.h"

namespace covey {
namespace engine {
namespace {

constexpr Index kMostMembers = 1'000'000;

void configure(Device& device, const ResolvedSpec& spec) {
  const bool tf32 = spec["engine.precision"].text() == "tf32";
  if (tf32 && !device.has_tf32()) {
    spec.refuse("engine.precision",
                fmt::format(R"(engine.precision is "tf32", which takes a GPU of sm_80 or later, )"
                            R"(but the device is {}; use "fp32")",
                            device.description()));
  }
  device.configure({.single_launch = spec["engine.fusion"].flag(),
                    .libraries = spec["engine.libraries"].flag(),
                    .tf32 = tf32});
}

/// What can be refused without reading the data is refused first.
ResolvedSpec resolve(const Model& model, const Spec& given, const TrainOptions& options,
                     Runtime& runtime) {
  ResolvedSpec spec(model, definition_of(model.task).keys(), preset_of(model),
                    given.data().entries);
  require(options.pack >= 0, "the cap on a pack is {}, but cannot be negative", options.pack);
  if (!options.out.empty()) io::check_run_folder(options.out);
  configure(runtime.device(), spec);
  for (const std::string& warning : spec.warnings()) runtime.warn(warning);
  return spec;
}

std::optional<MemberId> chosen_member(const std::string& text, const ResolvedSpec& spec) {
  if (text.empty()) return std::nullopt;
  const std::optional<MemberId> id = MemberId::parse(text);
  if (!id)
    throw InputError(fmt::format(
        "\"{}\" names no member; expected a name like t007.f1.s0 or t007.refit.s2", text));
  const auto check = [&](Index number, const char* key) {
    require(number < spec[key].integer(),
            "this run has no member {}: {} is {}, and they count from 0", text, key,
            spec[key].integer());
  };
  check(id->trial, "sweep.trials");
  check(id->fold.value_or(0), "sweep.folds");
  check(id->seed, id->fold ? "sweep.seeds" : "sweep.refits");
  return id;
}

void check_metric(const ResolvedSpec& spec, const Objective& objective) {
  const std::vector<std::string> names = objective.metric_names();
  const std::string& metric = spec["sweep.metric"].text();
  if (std::ranges::count(names, metric) > 0) return;
  spec.refuse("sweep.metric", fmt::format("sweep.metric is \"{}\", but a {} has only {}", metric,
                                          objective.learner(), fmt::join(names, ", ")));
}

/// Meets now whatever would stop the program's members later.
void check_program(Job& job, const Trial& trial) {
  if (job.data.start) {
    const std::string note = check_start(*job.data.start, job.model, trial.settings,
                                         *trial.program->graph, job.data.train_inputs);
    if (job.programs.all().size() == 1) job.runtime.note(note);
  }
  pack_size(job.runtime.device(), trial.program->plan, 1, 1);
  job.runtime.device().check(trial.program->plan);
  if (job.model.task == Task::denoising) {
    const Denoiser denoiser(job.scorer, {{&trial.settings}});
    denoiser.check(job.data.valid.data);
    if (job.data.test) denoiser.check(job.data.test->data);
    return;
  }
  job.scorer.check(job.data.valid_inputs, trial.settings);
  if (!job.data.test) return;
  const TaskDefinition& task = definition_of(job.model.task);
  const Dataset& test = job.data.test->data;
  const auto check = [&](const Inputs& inputs) { job.scorer.check(inputs, trial.settings); };
  if (!task.cut(test, job.data.learned, trial.settings, check))
    check(task.inputs(test, job.data.learned, job.spec));
}

}  // namespace

Job::Job(const Model& job_model, const Splits& splits, const Spec& given,
         const TrainOptions& job_options, CudaOptions job_cuda_options,
         const std::optional<Seat>& seat)
    : model(job_model),
      options(job_options),
      cuda_options(std::move(job_cuda_options)),
      runtime(options.context, cuda_options, seat),
      spec(resolve(model, given, options, runtime)),
      data(load_training_data(model, splits, spec, runtime)),
      scorer(runtime, model, spec, data.learned, options.pack),
      only(chosen_member(options.only, spec)) {
  check_metric(spec, data.objective);
  if (spec.draw(0).contains("model.window")) {
    runtime.warn(
        "model.window varies between trials, but validation scores sequences whole and so cannot "
        "choose it");
  }
  const Index trial_count = spec["sweep.trials"].integer();
  const Index folds = std::ssize(data.folds);
  const Index seeds = spec["sweep.seeds"].integer();
  require(trial_count * folds * seeds <= kMostMembers,
          "{} trials x {} folds x {} seeds are more than the limit of {} members", trial_count,
          folds, seeds, kMostMembers);

  for (Index number = only ? only->trial : 0; number < (only ? only->trial + 1 : trial_count);
       ++number) {
    const std::size_t known = programs.all().size();
    trials.push_back(make_trial(number, model, spec, data, programs));
    if (programs.all().size() > known) check_program(*this, trials.back());
  }
  for (const Trial& trial : trials) {
    if (only && only->fold) {
      members.emplace_back(*only, trial);
      continue;
    }
    // A refit that is asked for alone still needs these, since they decide its length.
    for (Index i = 0; i < folds * seeds; ++i)
      members.emplace_back(MemberId{trial.number, i / seeds, i % seeds}, trial);
  }
}

void Job::prepare(Device& device) const {
  configure(device, spec);
  for (const auto& program : programs.all()) {
    pack_size(device, program->plan, 1, 1);
    device.check(program->plan);
  }
}

std::vector<Member*> Job::members_of(const Program& program) {
  std::vector<Member*> result;
  for (Member& member : members) {
    if (member.id.fold && member.trial->program.get() == &program) result.push_back(&member);
  }
  return result;
}

std::vector<Index> Job::refit_seeds() const {
  if (only) return only->fold ? std::vector<Index>{} : std::vector<Index>{only->seed};
  std::vector<Index> seeds(spec["sweep.refits"].integer());
  std::iota(seeds.begin(), seeds.end(), 0);
  return seeds;
}

}  // namespace engine

DryRun dry_run(const Model& model, const Spec& spec, const TrainOptions& options) {
  using engine::Index;
  constexpr Index kBytesPerRecord = 120;   // A line of a CSV file.
  constexpr Index kBytesPerHeader = 1500;  // A member's part of a checkpoint's header.

  engine::Cluster cluster(options.ranks);
  engine::Job job(model, {}, spec, options, {}, cluster.seat());
  const engine::Dealer dealer(job, cluster);
  if (job.workers.size() > 1) dealer.announce_workers();
  const engine::Device& device = job.runtime.device();
  DryRun result{.device = job.runtime.device_and_reason(),
                .trials = std::ssize(job.trials),
                .members = std::ssize(job.members),
                .refits = std::ssize(job.refit_seeds())};
  Index largest_member = 0;
  Index largest_pack = 0;
  Index kept = 0;
  Index put_away = 0;
  const std::vector<engine::Group> groups = engine::search_groups(job);
  const std::vector<std::vector<Index>> hands = dealer.rehearse(groups);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const engine::Trial& trial = *groups[group].members.front()->trial;
    const auto& program = trial.program;
    const Index count = std::ssize(groups[group].members);
    const Index size = engine::pack_size(device, program->plan, std::ranges::max(hands[group]),
                                         options.pack, dealer.sharers());
    Index packs = 0;
    for (const Index hand : hands[group]) packs += kernels::ceil_div(hand, size);
    Index parameters = 0;
    for (const engine::Parameter& parameter : program->graph->parameters())
      parameters += element_count(parameter.shape);
    result.groups.push_back(
        {count, packs, parameters, trial.batch, trial.steps, device.kernel_names(program->plan)});

    const Index interval = trial.steps_per_round;
    const Index reviews = interval > 0 ? kernels::ceil_div(trial.steps, interval) : 1;
    const Index member_bytes =
        parameters * Index{sizeof(float)} + kBytesPerHeader + (reviews + 1) * kBytesPerRecord;
    kept += count * member_bytes;
    if (engine::is_large(*groups[group].members.front())) put_away += (count - size) * member_bytes;
    largest_member = std::max(largest_member, member_bytes);
    largest_pack = std::max(largest_pack, device.pack_bytes(program->plan, size));
  }
  // A refit is stored with the members and may be in the ensemble; the best model is one more.
  result.disk_bytes = kept + (2 * result.refits + 1) * largest_member;
  result.memory_bytes = result.disk_bytes - put_away + largest_pack;
  for (const engine::Table& table : job.data.tables()) result.memory_bytes += table.bytes;
  return result;
}

}  // namespace covey
