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
#include "io/checksum.h"

namespace covey {
namespace engine {
namespace {

constexpr double kSecondsBetweenTables = 5;
constexpr double kShareOfTimeForTables = 0.02;

/// The one thing about a run that is not decided by its spec.
std::string new_run_id() {
  std::random_device entropy;
  return io::to_hex((std::uint64_t{entropy()} << 32) | entropy()).substr(0, 12);
}

/// Members that train together to the same step.
struct Group {
  std::vector<Member*> members;
  Index steps = 0;
};

class Sweep {
 public:
  explicit Sweep(Job& job) : job_(job), metric_(job.spec["sweep.metric"].text()) {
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
      search();
      const RankedTrial winner = find_winner();
      return finish(refit(winner));
    } catch (const Interrupted&) {
      save_remains("interrupted");
      throw;
    } catch (...) {
      for (Member& member : job_.members) {
        if (member.result.state == State::running) member.result.state = State::failed;
      }
      save_remains("failed");
      throw;
    }
  }

 private:
  void announce() {
    job_.runtime.announce_device();
    job_.runtime.note(fmt::format(
        "training {} member{} of {} trial{} to {}{}", job_.members.size(),
        job_.members.size() == 1 ? "" : "s", job_.trials.size(), job_.trials.size() == 1 ? "" : "s",
        job_.data.objective.description(), folder_ ? ", in " + folder_->path().string() : ""));
  }

  void search() {
    std::vector<Group> groups;
    for (const auto& program : job_.programs.all()) {
      std::vector<Member*> members = job_.members_of(*program);
      const Index steps = members.front()->trial->steps;
      groups.push_back({std::move(members), steps});
    }
    train_phase("search", groups);
  }

  void train_phase(const std::string& phase, const std::vector<Group>& groups) {
    const auto samples_in = [](const Group& group, Index member_steps) {
      return static_cast<double>(member_steps) *
             static_cast<double>(group.members.front()->trial->batch);
    };
    double total = 0;
    for (const Group& group : groups)
      total += samples_in(group, std::ssize(group.members) * group.steps);
    const Stopwatch watch;
    const double samples_before = job_.timings.samples;
    double settled = 0;
    const auto report = [&](double done, double trained) {
      return job_.runtime.report({phase, done / total, trained - samples_before, watch.seconds()});
    };

    Trainer trainer(job_.runtime, job_.data, job_.scorer, job_.timings);
    for (const Group& group : groups) {
      const Plan& plan = group.members.front()->trial->program->plan;
      for (std::span<Member* const> rest = group.members; !rest.empty();) {
        const Index size =
            pack_size(job_.runtime.device(), plan, std::ssize(rest), job_.options.pack);
        const auto on_steps = [&](Index steps_settled, Index steps_this_round) {
          return report(settled + samples_in(group, steps_settled),
                        job_.timings.samples + samples_in(group, steps_this_round));
        };
        trainer.train(rest.first(size), group.steps, {on_steps, [this] { save_when_due(); }});
        for (Member* member : rest.first(size)) {
          if (member->id.fold) set_aside(*member);
        }
        settled += samples_in(group, size * group.steps);
        rest = rest.subspan(size);
      }
    }
    if (!report(total, job_.timings.samples)) throw Interrupted("interrupted");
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
                                  .data_wait = job_.runtime.device().data_wait_seconds(),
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
    try {
      if (folder_) write_member_weights(*folder_, job_, id_);
      save_tables(state);
    } catch (const std::exception& error) {
      job_.runtime.warn(fmt::format("the run folder is not up to date: {}", error.what()));
    }
  }

  Job& job_;
  std::string metric_;
  std::string id_ = new_run_id();
  std::optional<io::RunFolder> folder_;
  double tables_due_ = 0;
  Stopwatch since_checkpoint_;
  std::optional<Evaluation> best_test_;
  std::optional<Evaluation> ensemble_test_;
};

}  // namespace

Run run_job(Job& job) { return Sweep(job).run(); }

}  // namespace engine

Run::Run(RunSummary summary, Predictor best, std::optional<Predictor> ensemble)
    : summary_(std::move(summary)), best_(std::move(best)), ensemble_(std::move(ensemble)) {}

Run train(const Model& model, const Splits& data, const Spec& spec, const TrainOptions& options) {
  engine::Job job(model, data, spec, options);
  return engine::run_job(job);
}

Run train(const Model& model, const Dataset& data, const Spec& spec, const TrainOptions& options) {
  return train(model, Splits{.train = data}, spec, options);
}

Run train(const Model& model, const Spec& spec, const TrainOptions& options) {
  return train(model, Splits{}, spec, options);
}

}  // namespace covey
