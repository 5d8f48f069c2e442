// A run's summary, tables and models.
#include "engine/sweep/records.h"

#include <covey/version.h>

#include <algorithm>
#include <cmath>

#include "engine/sweep/ranking.h"
#include "io/csv.h"
#include "io/run_file.h"

namespace covey {
namespace engine {
namespace {

using Row = std::vector<Value>;

/// A CSV file's metric columns for one split.
class MetricColumns {
 public:
  MetricColumns(std::string prefix, std::vector<std::string> names)
      : prefix_(std::move(prefix)), names_(std::move(names)) {}

  void add_header(Row& row) const {
    for (const std::string& name : names_) row.emplace_back(prefix_ + name);
  }

  void add_values(Row& row, const Metrics& metrics) const {
    for (const std::string& name : names_)
      row.push_back(metrics.contains(name) ? Value(metrics.at(name)) : Value());
  }

 private:
  std::string prefix_;
  std::vector<std::string> names_;
};

Value state_cell(State state) { return std::string(to_string(state)); }
Value step_cell(Index step) { return step > 0 ? Value(step) : Value(); }

std::string trials_csv(const Job& job) {
  std::string csv;
  Row row{"trial", "state", "mean", "std", "n", "best_step"};
  for (const auto& [key, value] : job.trials.front().drawn) row.emplace_back(key);
  io::append_csv_row(csv, row);
  for (const RankedTrial& ranked : rank_trials(job.members, job.spec["sweep.metric"].text())) {
    const TrialResult& trial = ranked.result;
    row = {trial.id,        state_cell(trial.state), trial.mean,
           trial.deviation, trial.members,           step_cell(trial.best_step)};
    for (const auto& [key, value] : trial.settings) row.push_back(value);
    io::append_csv_row(csv, row);
  }
  return csv;
}

std::string members_csv(const Job& job) {
  const std::vector<std::string> names = job.data.objective.metric_names();
  const MetricColumns valid("valid_", names);
  const MetricColumns test("test_", names);
  const MetricColumns train("train_", {"loss"});
  std::string csv;
  Row row{"member", "state", "step", "best_step"};
  for (const MetricColumns* columns : {&valid, &test, &train}) columns->add_header(row);
  row.emplace_back("digest");
  io::append_csv_row(csv, row);
  for (const Member& member : job.members) {
    const MemberResult& result = member.result;
    row = {result.id, state_cell(result.state), result.step, step_cell(result.best_step)};
    valid.add_values(row, result.valid);
    test.add_values(row, result.test);
    train.add_values(row, result.train);
    row.emplace_back(result.digest);
    io::append_csv_row(csv, row);
  }
  return csv;
}

std::string metrics_csv(const Job& job) {
  const MetricColumns valid("valid_", job.data.objective.metric_names());
  std::string csv;
  Row row{"member", "step", "train_loss"};
  valid.add_header(row);
  io::append_csv_row(csv, row);
  for (const Member& member : job.members) {
    for (const Review& review : member.curve) {
      row = {member.result.id, review.step, review.train_loss};
      valid.add_values(row, review.valid);
      io::append_csv_row(csv, row);
    }
  }
  return csv;
}

Seconds seconds_of(const Job& job, const Seconds& before) {
  const Timings& timings = job.timings;
  const double data_wait = std::max(job.runtime.device().data_wait_seconds(), timings.data_wait);
  return {.total = before.total + timings.total.seconds(),
          .load = before.load + timings.load,
          .scan = before.scan + job.data.scan_seconds,
          .decode = before.decode + job.data.decode_seconds,
          .train = before.train + timings.train,
          .data_wait = before.data_wait + data_wait,
          .validate = before.validate + timings.validate,
          .checkpoint = before.checkpoint + timings.checkpoint};
}

Settings run_fields(const Job& job, const Past& past, const Outcome& outcome) {
  const Seconds seconds = seconds_of(job, past.seconds);
  const Device& device = job.runtime.device();
  Settings fields{{"format", io::kRunFolderFormat},
                  {"state", outcome.state},
                  {"id", past.id},
                  {"model", job.model.name},
                  {"device", device.description()},
                  {"workers", Value::List(job.workers.begin(), job.workers.end())},
                  {"trials", job.spec["sweep.trials"]},
                  {"resumes", past.resumes},
                  {"samples", static_cast<std::int64_t>(past.samples + job.timings.samples)},
                  {"seconds.total", seconds.total},
                  {"seconds.load", seconds.load},
                  {"seconds.scan", seconds.scan},
                  {"seconds.decode", seconds.decode},
                  {"seconds.train", seconds.train},
                  {"seconds.validate", seconds.validate},
                  {"seconds.data_wait", seconds.data_wait},
                  {"seconds.checkpoint", seconds.checkpoint}};
  fields.merge(arithmetic_of(job));
  if (job.only) fields["only"] = job.only->text();
  if (!outcome.error.empty()) fields["error"] = outcome.error;
  // Here and not in members.csv, so that a repeated run gives the same tables.
  Value::List rates;
  for (const Member& member : job.members)
    rates.emplace_back(std::round(member.result.samples_per_second * 100) / 100);
  fields["samples_per_second"] = rates;
  Value::List workers;
  for (const Member& member : job.members)
    workers.push_back(member.result.state == State::pending ? Value() : Value(member.worker));
  fields["trained_by"] = workers;
  if (device.launches_per_step() > 0) fields["launches_per_step"] = device.launches_per_step();
  for (const auto& [split, checksum] : job.data.checksums)
    fields["data." + split + ".checksum"] = checksum;
  const auto add_test = [&](const std::string& prefix,
                            const std::optional<Evaluation>& evaluation) {
    if (!evaluation) return;
    fields[prefix + "rows"] = evaluation->rows;
    for (const auto& [name, value] : evaluation->metrics) fields[prefix + name] = value;
  };
  add_test("test.best.", outcome.best_test);
  add_test("test.ensemble.", outcome.ensemble_test);
  return fields;
}

}  // namespace

RunSummary summary_of(const Job& job, const Past& past, const Outcome& outcome) {
  RunSummary summary{.id = past.id,
                     .device = job.runtime.device().description(),
                     .metric = job.spec["sweep.metric"].text(),
                     .best_test = outcome.best_test,
                     .ensemble_test = outcome.ensemble_test,
                     .seconds = seconds_of(job, past.seconds),
                     .samples = past.samples + job.timings.samples};
  for (RankedTrial& ranked : rank_trials(job.members, summary.metric))
    summary.trials.push_back(std::move(ranked.result));
  for (const Member& member : job.members) summary.members.push_back(member.result);
  return summary;
}

void write_run_file(const io::RunFolder& folder, const Job& job, const Past& past,
                    const Outcome& outcome) {
  Settings fields = run_fields(job, past, outcome);
  fields["folder"] =
      (std::filesystem::absolute(folder.path()) / "").lexically_normal().parent_path().string();
  folder.write_json(io::kRunFile, fields);
}

void write_tables(const io::RunFolder& folder, const Job& job, const Past& past,
                  const Outcome& outcome) {
  folder.write(io::kTrialsFile, trials_csv(job));
  folder.write(io::kMembersFile, members_csv(job));
  folder.write(io::kMetricsFile, metrics_csv(job));
  write_run_file(folder, job, past, outcome);
}

io::Checkpoint empty_checkpoint(const Job& job, const std::string& run_id,
                                io::CheckpointKind kind) {
  return {.kind = kind,
          .written_by = std::string(version()),
          .model = job.model.name,
          .run = run_id,
          .spec = job.spec.text(),
          .task = job.data.learned};
}

io::Checkpoint checkpoint_of(const Job& job, const std::string& run_id, io::CheckpointKind kind,
                             std::span<const Member* const> members,
                             std::span<const double> shares) {
  io::Checkpoint checkpoint = empty_checkpoint(job, run_id, kind);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Member& member = *members[i];
    checkpoint.members.push_back({.id = member.result.id,
                                  .step = member.result.best_step,
                                  .weight = shares.empty() ? 1 : shares[i],
                                  .settings = member.trial->drawn,
                                  .tensors = member.best_weights});
  }
  return checkpoint;
}

}  // namespace engine

std::string_view to_string(State state) {
  switch (state) {
    case State::pending:
      return "pending";
    case State::running:
      return "running";
    case State::complete:
      return "complete";
    case State::pruned:
      return "pruned";
    case State::diverged:
      return "diverged";
    case State::failed:
      return "failed";
  }
  return "";
}

bool holds_run(const std::filesystem::path& folder) { return io::holds_run(folder); }

std::filesystem::path new_run_folder(const std::filesystem::path& parent, std::string_view label) {
  return io::new_run_folder(parent, label);
}

}  // namespace covey
