// The dry run, which stops before the first step.
#include <algorithm>

#include "engine/ops/ops.h"
#include "engine/sweep/shelves.h"
#include "engine/sweep/spread/dealer.h"

namespace covey {

DryRun dry_run(const Model& model, const Spec& spec, const TrainOptions& options) {
  using engine::Index;
  constexpr Index kBytesPerReview = 250;
  constexpr Index kBytesPerMember = 1500;
  engine::require(!options.resume, "a dry run cannot resume");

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
        parameters * Index{sizeof(float)} + kBytesPerMember + reviews * kBytesPerReview;
    // A large one is put away when it has finished, and when it waits and memory runs short.
    const bool waits = job.spec["sweep.halving"].integer() > 1;
    kept += engine::is_large(trial)
                ? size * member_bytes
                : count * member_bytes + (waits ? (count - size) * program->plan.state_bytes() : 0);
    largest_member = std::max(largest_member, member_bytes);
    largest_pack = std::max(largest_pack, device.pack_bytes(program->plan, size));
  }
  result.disk_bytes = engine::disk_needed(job);
  // A refit may also be in the ensemble, and the best model is one more.
  result.memory_bytes = kept + (2 * result.refits + 1) * largest_member + largest_pack;
  for (const engine::Table& table : job.data.tables()) result.memory_bytes += table.bytes;
  return result;
}

}  // namespace covey
