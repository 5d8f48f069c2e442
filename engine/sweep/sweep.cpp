// A run from its first step to its last file: search, ranking, refits, choice and test.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "engine/predict/predictor.h"
#include "engine/report/report.h"
#include "engine/sweep/choice.h"
#include "engine/sweep/halving.h"
#include "engine/sweep/keeper.h"
#include "engine/sweep/ranking.h"
#include "engine/sweep/spread/assistant.h"
#include "engine/sweep/spread/dealer.h"

namespace covey {
namespace engine {
namespace {

/// mpirun kills a second after it has asked to stop, so a slow or dead worker is waited for later.
constexpr double kSecondsBeforeFirstRemains = 0.25;

class Sweep {
 public:
  /// The cluster is that of the job's seat. `resumed` is the folder of a run that goes on.
  Sweep(Job& job, Cluster& cluster, std::unique_ptr<io::RunFolder> resumed = {})
      : job_(job),
        past_(past_of(job)),
        dealer_(job, cluster),
        metric_(job.spec["sweep.metric"].text()) {
    if (!job.options.out.empty() || !job.options.runs.empty())
      keeper_.emplace(job, past_, std::move(resumed));
  }

  Run run() {
    try {
      if (keeper_) keeper_->save_tables({});
      announce();
      search();
      const RankedTrial winner = find_winner();
      return finish(refit(winner));
    } catch (const Interrupted&) {
      save_remains({.state = "interrupted"});
      throw;
    } catch (const std::exception& error) {
      save_remains({.state = "failed", .error = error.what()});
      throw;
    } catch (...) {
      save_remains({.state = "failed"});
      throw;
    }
  }

 private:
  void announce() {
    dealer_.announce_workers();
    const auto counted = [](std::size_t count, const char* noun) {
      return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
    };
    job_.runtime.note(
        fmt::format("training {} of {} to {}{}", counted(job_.members.size(), "member"),
                    counted(job_.trials.size(), "trial"), job_.data.objective.description(),
                    keeper_ ? ", in " + keeper_->path().string() : ""));
    if (!job_.options.resume) return;
    const auto finished = std::ranges::count_if(job_.members, &Member::has_finished);
    const auto pending = std::ranges::count_if(
        job_.members, [](const Member& member) { return member.result.step == 0; });
    job_.runtime.note(fmt::format("resuming with {} finished, {} under way and {} not begun",
                                  finished, std::ssize(job_.members) - finished - pending,
                                  pending));
  }

  Dealer::Callbacks callbacks() {
    return {.bring_back = [this](Member& member) { bring_back(member); },
            .copy_of =
                [this](const Member& member) {
                  return keeper_ ? keeper_->copy_of(member) : Standing::copy_of(member);
                },
            .set_aside = [this](Member& member) { set_aside(member); },
            .on_change =
                [this] {
                  if (keeper_) keeper_->on_change();
                },
            .wants_rest = [this] { return keeper_ && keeper_->wants_rest(); },
            .at_rest =
                [this] {
                  if (keeper_) keeper_->at_rest();
                }};
  }

  void set_aside(Member& member) {
    if (keeper_) keeper_->set_aside(member);
  }

  void bring_back(Member& member) {
    if (keeper_) keeper_->bring_back(member);
  }

  void search() {
    Halving halving(job_);
    dealer_.begin_phase("search");
    for (Index stage = 0; stage < halving.stages(); ++stage) {
      dealer_.train(halving.groups(stage), halving.samples_after(stage), callbacks());
      for (Member* member : halving.prune(stage)) set_aside(*member);
    }
  }

  RankedTrial find_winner() {
    RankedTrial winner = rank_trials(job_.members, metric_).front();
    if (winner.result.members == 0) {
      can_go_on_ = false;
      throw Error(
          "every member diverged, so there is no model; try a lower optimizer.lr, or set "
          "optimizer.clip");
    }
    if (winner.result.state == State::diverged) {
      job_.runtime.warn(
          "in every trial a member diverged; the winner is judged by its other members");
    }
    if (winner.result.state == State::pruned) {
      job_.runtime.warn(fmt::format(
          "every trial that halving kept has diverged, so the winner is {}, which it had pruned; a "
          "lower sweep.halving keeps more",
          winner.result.id));
    }
    if (std::isnan(winner.result.mean)) {
      job_.runtime.warn(
          fmt::format("no trial has a validation {} in every fold, so the first one wins; the "
                      "folds may be too small",
                      metric_));
    }
    return winner;
  }

  Choice refit(const RankedTrial& winner) {
    const Index steps = winner.trial->refit_steps(winner.result.best_step, job_.data);
    Group group{.members = {}, .stretch = {steps, steps}};
    for (const Index seed : job_.refit_seeds()) {
      group.members.push_back(&job_.members.emplace_back(
          MemberId{winner.trial->number, std::nullopt, seed}, *winner.trial));
    }
    if (keeper_) keeper_->add_refits(group.members);
    dealer_.begin_phase("refit");
    dealer_.train({group}, 0, callbacks());
    if (keeper_) keeper_->save_members();
    if (group.members.empty()) return {best_member_of(*winner.trial)};

    std::erase_if(group.members,
                  [](const Member* member) { return member->result.state != State::complete; });
    for (Member* member : group.members) bring_back(*member);
    if (!group.members.empty()) return choose_among(job_, group.members);
    job_.runtime.warn(
        "every refit diverged, so the best model is a member of the search, and there is no "
        "ensemble");
    return {best_member_of(*winner.trial)};
  }

  Member* best_member_of(const Trial& trial) {
    std::vector<Member*> candidates;
    for (Member& member : job_.members) {
      if (member.trial == &trial && !member.result.valid.empty()) candidates.push_back(&member);
    }
    Member* best = std::ranges::min(candidates, {}, [&](const Member* member) {
      return cost(metric_, member->result.valid.at(metric_));
    });
    bring_back(*best);
    return best;
  }

  /// Those in memory go together, and those on disk one at a time.
  void test_all_members() {
    std::vector<Member*> in_memory;
    std::vector<Member*> on_disk;
    for (Member& member : job_.members) {
      if (member.has_weights()) (member.on_disk ? on_disk : in_memory).push_back(&member);
    }
    test_members(job_, in_memory);
    for (Member* member : on_disk) {
      bring_back(*member);
      test_members(job_, std::array{member});
      set_aside(*member);
    }
  }

  void save_findings_of(std::shared_ptr<const Predictor::Data> model, const Trial& winner) {
    Finalists finalists{.model = std::move(model)};
    if (!job_.data.test) {
      const Member& member = *best_member_of(winner);
      finalists.member = member.result.id;
      finalists.network = {&winner.settings, &member.best_weights};
      finalists.fold = *member.id.fold;
    }
    const Timed timed(job_.timings.validate);
    save_findings(keeper_->path(), job_.data, job_.scorer, finalists);
  }

  Run finish(const Choice& choice) {
    using enum io::CheckpointKind;
    const auto best =
        make_predictor(job_.model, checkpoint_of(job_, past_.id, model, std::array{choice.best}));
    std::shared_ptr<const Predictor::Data> blended;
    if (!choice.ensemble.empty())
      blended = make_predictor(
          job_.model, checkpoint_of(job_, past_.id, ensemble, choice.ensemble, choice.shares));
    if (keeper_) keeper_->save_models(best->checkpoint, blended ? &blended->checkpoint : nullptr);
    warn_if_constant(job_, *choice.best);
    Outcome outcome{.state = "complete"};
    if (job_.data.test) {
      test_all_members();
      outcome.best_test = {job_.data.test->data.rows(), choice.best->result.test};
      const Timed timed(job_.timings.validate);
      if (blended) outcome.ensemble_test = blended->evaluate(*job_.data.test, job_.scorer);
    }
    if (keeper_) {
      save_findings_of(blended ? blended : best, *choice.best->trial);
      keeper_->save_tables(outcome);
      save_report(keeper_->path(), job_.runtime);
    }
    RunSummary summary = summary_of(job_, past_, outcome);
    if (keeper_) summary.folder = keeper_->path();
    return {std::move(summary), Predictor(best),
            blended ? std::optional(Predictor(blended)) : std::nullopt};
  }

  /// Keeps what a run that ends early has learned. A failure here must not hide why it ended.
  void save_remains(const Outcome& outcome) {
    try {
      const std::vector<std::string> late = dealer_.halt(kSecondsBeforeFirstRemains);
      if (!keeper_) return;
      if (!late.empty()) {
        keeper_->save_members();
        keeper_->save_tables(outcome);
        job_.runtime.note(
            fmt::format("waiting for {}{} to stop", late.front(),
                        late.size() > 1 ? fmt::format(" and {} more", late.size() - 1) : ""));
        dealer_.halt(Crew::kSecondsToLeave);
      }
      keeper_->save_members();
      for (Member& member : job_.members) {
        State& state = member.result.state;
        if (outcome.state == "failed" && state == State::running) state = State::failed;
      }
      keeper_->save_tables(outcome);
      save_report(keeper_->path(), job_.runtime);
    } catch (const std::exception& error) {
      if (!keeper_) return;
      job_.runtime.warn(fmt::format("{}. The last good checkpoint is kept", error.what()));
    }
    if (can_go_on_ && job_.options.on_stop) job_.options.on_stop(keeper_->path());
  }

  Job& job_;
  Past past_;
  std::optional<Keeper> keeper_;  ///< If there is a folder. The dealer's clerk may call it.
  Dealer dealer_;
  std::string metric_;
  bool can_go_on_ = true;
};

}  // namespace

Run run_job(Job& job) {
  Cluster alone;
  return Sweep(job, alone).run();
}

}  // namespace engine

Run::Run(RunSummary summary, Predictor best, std::optional<Predictor> ensemble)
    : summary_(std::move(summary)), best_(std::move(best)), ensemble_(std::move(ensemble)) {}

Run train(const Model& model, const Splits& data, const Spec& spec, const TrainOptions& options) {
  const engine::TargetInUse target(engine::target_for(options));
  engine::Cluster cluster(options.ranks);
  std::unique_ptr<io::RunFolder> resumed;
  if (options.resume && !options.out.empty())
    resumed = std::make_unique<io::RunFolder>(options.out, io::RunFolder::Purpose::resume);
  const engine::Orders orders = engine::orders_for(model, spec, options);
  engine::Job job(orders.model, data, orders.entries, orders.options, {}, cluster.seat());
  return engine::Sweep(job, cluster, std::move(resumed)).run();
}

void assist(const Model& model, const Splits& data, const Spec& spec, const TrainOptions& options) {
  engine::assist_as_rank(model, data, spec, options);
}

Run train(const Model& model, const Dataset& data, const Spec& spec, const TrainOptions& options) {
  return train(model, Splits{.train = data}, spec, options);
}

Run train(const Model& model, const Spec& spec, const TrainOptions& options) {
  return train(model, Splits{}, spec, options);
}

}  // namespace covey
