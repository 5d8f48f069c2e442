// Training a hand, pack by pack.
#include "engine/sweep/spread/worker.h"

#include <algorithm>

namespace covey::engine {

Worker::Worker(const Job& job, Runtime& runtime, int sharers)
    : job_(job),
      runtime_(runtime),
      sharers_(sharers),
      scorer_(runtime, job.model, job.spec, job.data.learned, job.options.pack),
      trainer_(runtime, job.data, scorer_, timings_) {}

void Worker::train(std::span<Member* const> members, Stretch stretch, const Callbacks& callbacks) {
  const Trial& trial = *members.front()->trial;
  const auto samples_in = [&](Index member_steps) {
    return static_cast<double>(member_steps) * static_cast<double>(trial.batch);
  };
  while (!members.empty()) {
    const Index size = pack_size(runtime_.device(), trial.program->plan, std::ssize(members),
                                 job_.options.pack, sharers_);
    const std::span<Member* const> pack = members.first(size);
    const double settled_before = settled_;
    const auto on_steps = [&](Index steps_settled, Index steps_this_round) {
      settled_ = settled_before + samples_in(steps_settled);
      samples_ = timings_.samples + samples_in(steps_this_round);
      return callbacks.on_steps();
    };
    Index work = 0;
    for (const Member* member : pack) work += stretch.steps_left(*member);
    callbacks.before_pack(pack);
    trainer_.train(pack, stretch,
                   {on_steps, callbacks.wants_rest, [&] { callbacks.at_rest(pack); }});
    settled_ = settled_before + samples_in(work);
    callbacks.after_pack(pack);
    members = members.subspan(size);
  }
}

Tally Worker::tally() const {
  return {.samples = std::max(samples_, timings_.samples),
          .settled = settled_,
          .train_seconds = timings_.train,
          .validate_seconds = timings_.validate,
          .data_wait_seconds = runtime_.device().data_wait_seconds()};
}

}  // namespace covey::engine
