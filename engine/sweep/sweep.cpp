// A run from its first step to its last file: search, ranking, refits, choice and test.
#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/predict/predictor.h"
#include "engine/sweep/choice.h"
#include "engine/sweep/ranking.h"
#include "engine/sweep/records.h"
#include "engine/sweep/spread/assistant.h"
#include "engine/sweep/spread/dealer.h"
#include "io/checksum.h"

namespace covey {
namespace engine {
namespace {

constexpr double kSecondsBetweenTables = 5;
constexpr double kShareOfTimeForTables = 0.02;
/// mpirun kills a second after it has asked to stop, so a slow or dead worker is waited for later.
constexpr double kSecondsBeforeFirstRemains = 0.25;

/// The one thing about a run that is not decided by its spec.
std::string new_run_id() {
  std::random_device entropy;
  return io::to_hex((std::uint64_t{entropy()} << 32) | entropy()).substr(0, 12);
}

class Sweep {
 public:
  Sweep(Job& job, Cluster& cluster)
      : job_(job), dealer_(job, cluster), metric_(job.spec["sweep.metric"].text()) {
    const TrainOptions& options = job.options;
    if (!options.out.empty() || !options.runs.empty()) {
      folder_.emplace(options.out.empty() ? io::new_run_folder(options.runs, job.model.name)
                                          : options.out);
      folder_->write(io::kSpecFile, job.spec.text());
    }
  }

  Run run() {
    try {
      save_tables("running");
      announce();
      train_phase("search", search_groups(job_));
      const RankedTrial winner = find_winner();
      return finish(refit(winner));
    } catch (const Interrupted&) {
      save_remains("interrupted");
      throw;
    } catch (...) {
      save_remains("failed");
      throw;
    }
  }

 private:
  void announce() {
    dealer_.announce_workers();
    job_.runtime.note(fmt::format(
        "training {} member{} of {} trial{} to {}{}", job_.members.size(),
        job_.members.size() == 1 ? "" : "s", job_.trials.size(), job_.trials.size() == 1 ? "" : "s",
        job_.data.objective.description(), folder_ ? ", in " + folder_->path().string() : ""));
  }

  void train_phase(const std::string& phase, const std::vector<Group>& groups) {
    const auto on_finished = [this](Member& member) {
      if (member.id.fold) set_aside(member);
    };
    dealer_.train(phase, groups, {on_finished, [this] { save_when_due(); }});
  }

  void set_aside(Member& member) {
    const Timed timed(job_.timings.checkpoint);
    if (folder_) put_away(*folder_, job_, id_, member);
  }

  void bring_back(Member& member) {
    const Timed timed(job_.timings.checkpoint);
    if (folder_) fetch_back(*folder_, member);
  }

  RankedTrial find_winner() {
    RankedTrial winner = rank_trials(job_.members, metric_).front();
    if (winner.result.members == 0) {
      throw Error(
          "every member diverged, so there is no model; try a lower optimizer.lr, or set "
          "optimizer.clip");
    }
    if (winner.result.state == State::diverged) {
      job_.runtime.warn(
          "in every trial a member diverged; the winner is judged by its other members");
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
    Group group{.members = {},
                .steps = winner.trial->refit_steps(winner.result.best_step, job_.data)};
    for (const Index seed : job_.refit_seeds()) {
      group.members.push_back(&job_.members.emplace_back(
          MemberId{winner.trial->number, std::nullopt, seed}, *winner.trial));
    }
    if (group.members.empty()) return {best_member_of(*winner.trial)};

    train_phase("refit", {group});
    std::erase_if(group.members,
                  [](const Member* member) { return member->result.state != State::complete; });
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
      if (member.has_weights())
        (member.best_weights.empty() ? on_disk : in_memory).push_back(&member);
    }
    test_members(job_, in_memory);
    for (Member* member : on_disk) {
      bring_back(*member);
      test_members(job_, std::array{member});
      set_aside(*member);
    }
  }

  Run finish(const Choice& choice) {
    using enum io::CheckpointKind;
    const auto best =
        make_predictor(job_.model, checkpoint_of(job_, id_, model, std::array{choice.best}));
    std::shared_ptr<const Predictor::Data> blended;
    if (!choice.ensemble.empty())
      blended = make_predictor(job_.model,
                               checkpoint_of(job_, id_, ensemble, choice.ensemble, choice.shares));
    if (folder_) {
      const Timed timed(job_.timings.checkpoint);
      io::write_checkpoint(folder_->path() / io::kBestFile, best->checkpoint);
      if (blended) io::write_checkpoint(folder_->path() / io::kEnsembleFile, blended->checkpoint);
      write_member_weights(*folder_, job_, id_);
    }
    warn_if_constant(job_, *choice.best);
    if (job_.data.test) {
      test_all_members();
      best_test_ = {job_.data.test->data.rows(), choice.best->result.test};
      const Timed timed(job_.timings.validate);
      if (blended) ensemble_test_ = blended->evaluate(*job_.data.test, job_.scorer);
    }
    save_tables("complete");
    return {summary(), Predictor(best), blended ? std::optional(Predictor(blended)) : std::nullopt};
  }

  RunSummary summary() const {
    const Timings& timings = job_.timings;
    RunSummary result{.id = id_,
                      .folder = folder_ ? folder_->path() : std::filesystem::path(),
                      .device = job_.runtime.device().description(),
                      .metric = metric_,
                      .best_test = best_test_,
                      .ensemble_test = ensemble_test_,
                      .seconds = {.total = timings.total.seconds(),
                                  .load = timings.load,
                                  .scan = job_.data.scan_seconds,
                                  .decode = job_.data.decode_seconds,
                                  .train = timings.train,
                                  .data_wait = std::max(job_.runtime.device().data_wait_seconds(),
                                                        dealer_.data_wait_seconds()),
                                  .validate = timings.validate,
                                  .checkpoint = timings.checkpoint},
                      .samples = timings.samples};
    for (RankedTrial& ranked : rank_trials(job_.members, metric_))
      result.trials.push_back(std::move(ranked.result));
    for (const Member& member : job_.members) result.members.push_back(member.result);
    return result;
  }

  void save_tables(std::string_view state) {
    if (!folder_) return;
    const Stopwatch watch;
    write_tables(*folder_, job_, summary(), state);
    job_.timings.checkpoint += watch.seconds();
    tables_due_ = job_.timings.total.seconds() +
                  std::max(kSecondsBetweenTables, watch.seconds() / kShareOfTimeForTables);
  }

  void save_when_due() {
    const double period = job_.spec["train.checkpoint_seconds"].real();
    if (folder_ && since_checkpoint_.seconds() >= period) {
      const Timed timed(job_.timings.checkpoint);
      write_member_weights(*folder_, job_, id_);
      since_checkpoint_ = {};
    }

    if (job_.timings.total.seconds() >= tables_due_) save_tables("running");
  }

  /// Keeps what a run that ends early has learned. A failure here must not hide why it ended.
  void save_remains(std::string_view state) {
    const auto save = [&] {
      for (Member& member : job_.members) {
        State& own = member.result.state;
        if (state == "failed" && own == State::running) own = State::failed;
      }
      if (folder_) write_member_weights(*folder_, job_, id_);
      save_tables(state);
    };
    try {
      const std::vector<std::string> late = dealer_.halt(kSecondsBeforeFirstRemains);
      save();
      if (late.empty()) return;
      job_.runtime.note(
          fmt::format("waiting for {}{} to stop", late.front(),
                      late.size() > 1 ? fmt::format(" and {} more", late.size() - 1) : ""));
      dealer_.halt(Crew::kSecondsToLeave);
      save();
    } catch (const std::exception& error) {
      job_.runtime.warn(fmt::format("the run folder is not up to date: {}", error.what()));
    }
  }

  Job& job_;
  Dealer dealer_;
  std::string metric_;
  std::string id_ = new_run_id();
  std::optional<io::RunFolder> folder_;
  double tables_due_ = 0;
  Stopwatch since_checkpoint_;
  std::optional<Evaluation> best_test_;
  std::optional<Evaluation> ensemble_test_;
};

}  // namespace

Run run_job(Job& job, Cluster& cluster) { return Sweep(job, cluster).run(); }

Run run_job(Job& job) {
  Cluster alone;
  return run_job(job, alone);
}

}  // namespace engine

Run::Run(RunSummary summary, Predictor best, std::optional<Predictor> ensemble)
    : summary_(std::move(summary)), best_(std::move(best)), ensemble_(std::move(ensemble)) {}

Run train(const Model& model, const Splits& data, const Spec& spec, const TrainOptions& options) {
  engine::Cluster cluster(options.ranks);
  engine::Job job(model, data, spec, options, {}, cluster.seat());
  return engine::run_job(job, cluster);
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
