// The run folder's tables and checkpoints.
#include "engine/sweep/records.h"

#include <covey/version.h>

#include <algorithm>
#include <cmath>

#include "io/csv.h"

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

std::string trials_csv(const RunSummary& summary) {
  std::string csv;
  Row row{"trial", "state", "mean", "std", "n", "best_step"};
  for (const auto& [key, value] : summary.trials.front().settings) row.emplace_back(key);
  io::append_csv_row(csv, row);
  for (const TrialResult& trial : summary.trials) {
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

/// Each kernel that trains, once, in the order of first use.
Value::List kernels_in_use(const Job& job) {
  Value::List names;
  for (const auto& program : job.programs.all()) {
    for (const std::string& name : job.runtime.device().kernel_names(program->plan)) {
      if (std::ranges::count(names, Value(name)) == 0) names.emplace_back(name);
    }
  }
  return names;
}

Settings run_fields(const Job& job, const RunSummary& summary, std::string_view state) {
  const Seconds& seconds = summary.seconds;
  const Device& device = job.runtime.device();
  Settings fields{{"state", std::string(state)},
                  {"id", summary.id},
                  {"version", std::string(version())},
                  {"model", job.model.name},
                  {"device", summary.device},
                  {"workers", Value::List(job.workers.begin(), job.workers.end())},
                  {"kernels", kernels_in_use(job)},
                  {"libraries", device.library_versions()},
                  {"samples", static_cast<std::int64_t>(summary.samples)},
                  {"seconds.total", seconds.total},
                  {"seconds.load", seconds.load},
                  {"seconds.scan", seconds.scan},
                  {"seconds.decode", seconds.decode},
                  {"seconds.train", seconds.train},
                  {"seconds.validate", seconds.validate},
                  {"seconds.data_wait", seconds.data_wait},
                  {"seconds.checkpoint", seconds.checkpoint}};
  // Here and not in members.csv, so that a repeated run gives the same tables.
  Value::List rates;
  for (const MemberResult& member : summary.members)
    rates.emplace_back(std::round(member.samples_per_second * 100) / 100);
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
  add_test("test.best.", summary.best_test);
  add_test("test.ensemble.", summary.ensemble_test);
  return fields;
}

void write_own_file(const io::RunFolder& folder, const Job& job, const std::string& run_id,
                    const Member& member) {
  io::write_checkpoint(folder.prepare(io::own_weights_file(member.result.id)),
                       checkpoint_of(job, run_id, io::CheckpointKind::model, std::array{&member}));
}

}  // namespace

bool is_large(const Member& member) {
  constexpr Index kLargeBytes = 1 << 20;
  return member.trial->program->plan.bytes[Storage::weights] >= kLargeBytes;
}

io::Checkpoint checkpoint_of(const Job& job, const std::string& run_id, io::CheckpointKind kind,
                             std::span<const Member* const> members,
                             std::span<const double> shares) {
  io::Checkpoint checkpoint{.kind = kind,
                            .written_by = std::string(version()),
                            .model = job.model.name,
                            .run = run_id,
                            .spec = job.spec.text(),
                            .task = job.data.learned};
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

void write_tables(const io::RunFolder& folder, const Job& job, const RunSummary& summary,
                  std::string_view state) {
  folder.write(io::kTrialsFile, trials_csv(summary));
  folder.write(io::kMembersFile, members_csv(job));
  folder.write(io::kMetricsFile, metrics_csv(job));
  folder.write_json(io::kRunFile,
                    run_fields(job, summary, state));  // Last, as it says that all is there.
}

void write_member_weights(const io::RunFolder& folder, const Job& job, const std::string& run_id) {
  std::vector<const Member*> members;
  for (const Member& member : job.members) {
    if (member.on_disk) continue;
    if (member.best_weights.empty()) {
      // It may have been saved before it diverged.
      std::error_code ignored;
      if (is_large(member))
        std::filesystem::remove(folder.path() / io::own_weights_file(member.result.id), ignored);
    } else if (is_large(member)) {
      write_own_file(folder, job, run_id, member);
    } else {
      members.push_back(&member);
    }
  }
  if (members.empty()) return;
  io::write_checkpoint(folder.prepare(io::kMemberWeightsFile),
                       checkpoint_of(job, run_id, io::CheckpointKind::members, members));
}

void put_away(const io::RunFolder& folder, const Job& job, const std::string& run_id,
              Member& member) {
  if (!is_large(member) || member.best_weights.empty()) return;
  if (!member.on_disk) write_own_file(folder, job, run_id, member);
  member.on_disk = true;
  member.best_weights.clear();
}

void fetch_back(const io::RunFolder& folder, Member& member) {
  if (!member.on_disk || !member.best_weights.empty()) return;
  io::Checkpoint own = io::read_checkpoint(folder.path() / io::own_weights_file(member.result.id));
  member.best_weights = std::move(own.members.front().tensors);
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
