// Reads a run folder for its report.
#include "io/report/record.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/report/files.h"
#include "io/run_file.h"
#include "io/run_folder.h"

namespace covey::io::report {
namespace {

constexpr double kUnwritten = std::numeric_limits<double>::quiet_NaN();

bool is_there(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::exists(file, ignored);
}

double finite_in(std::string_view cell) {
  const double number = number_in(cell);
  return std::abs(number) < std::numeric_limits<float>::max() ? number : kUnwritten;
}

bool holds_figures(std::string_view column) {
  return column.starts_with("valid_") || column.starts_with("test_") || column == "train_loss";
}

void read_trials(RunRecord& record) {
  CsvRows rows(record.folder / kTrialsFile);
  // Every key that can vary has a dot, and no other column has.
  for (const std::string& column : rows.header()) {
    if (column.find('.') != std::string::npos) record.keys.push_back(column);
  }
  while (rows.next()) {
    TrialRecord trial{.id = std::string(rows["trial"]),
                      .state = std::string(rows["state"]),
                      .mean = finite_in(rows["mean"]),
                      .deviation = finite_in(rows["std"]),
                      .count = finite_in(rows["n"]),
                      .best_step = finite_in(rows["best_step"])};
    for (const std::string& key : record.keys) trial.settings.emplace_back(rows[key]);
    record.trials.push_back(std::move(trial));
  }
}

void read_members(RunRecord& record) {
  std::map<std::string_view, TrialRecord*> trials;
  for (TrialRecord& trial : record.trials) trials[trial.id] = &trial;
  CsvRows rows(record.folder / kMembersFile);
  for (const std::string& column : rows.header()) {
    if (column.starts_with("valid_")) record.metrics.push_back(column.substr(column.find('_') + 1));
  }
  std::ranges::stable_partition(record.metrics, [](const auto& name) { return name != "loss"; });
  while (rows.next()) {
    MemberRecord member{.id = std::string(rows["member"]), .state = std::string(rows["state"])};
    for (const std::string& column : rows.header()) {
      const double number = holds_figures(column) ? finite_in(rows[column]) : kUnwritten;
      if (!std::isnan(number)) member.figures[column] = number;
    }
    const auto trial = trials.find(std::string_view(member.id).substr(0, member.id.find('.')));
    if (member.id.find(".refit.") != std::string::npos) {
      record.refits.push_back(std::move(member));
    } else if (trial != trials.end()) {
      trial->second->members.push_back(std::move(member));
    }
  }
}

void read_curves(RunRecord& record) {
  std::map<std::string_view, MemberRecord*> members;
  for (MemberRecord& member : record.refits) members[member.id] = &member;
  for (TrialRecord& trial : record.trials) {
    for (MemberRecord& member : trial.members) members[member.id] = &member;
  }
  CsvRows rows(record.folder / kMetricsFile);
  while (rows.next()) {
    const auto member = members.find(rows["member"]);
    const double step = finite_in(rows["step"]);
    if (member == members.end() || std::isnan(step)) continue;
    for (const std::string& column : rows.header()) {
      const double number = holds_figures(column) ? finite_in(rows[column]) : kUnwritten;
      if (!std::isnan(number)) member->second->curves[column].push_back({step, number});
    }
  }
}

}  // namespace

double TrialRecord::figure(std::string_view column) const {
  double sum = 0;
  double known = 0;
  for (const MemberRecord& member : members) {
    const auto found = member.figures.find(column);
    if (found == member.figures.end()) continue;
    sum += found->second;
    ++known;
  }
  return known > 0 ? sum / known : kUnwritten;
}

double RunRecord::number(std::string_view field) const {
  const Value& value = field_of(fields, field);
  return value.is_number() ? value.real() : kUnwritten;
}

std::string RunRecord::text(std::string_view field) const {
  const Value& value = field_of(fields, field);
  return value.is_text() ? value.text() : "";
}

Value RunRecord::setting(std::string_view key) const {
  const auto found = spec.find(key);
  return found == spec.end() || found->second.sampler ? Value() : found->second.value;
}

const TrialRecord* RunRecord::leader() const {
  if (trials.empty()) return nullptr;
  return is_complete() || !std::isnan(trials.front().mean) ? &trials.front() : nullptr;
}

bool RunRecord::has_ensemble() const {
  return std::ranges::count(refits, "complete", &MemberRecord::state) > 0;
}

RunRecord read_record(const std::filesystem::path& folder) {
  if (!is_there(folder / kSpecFile)) {
    throw InputError(fmt::format(
        "{}: {}; name the folder that a run has written", folder.string(),
        is_there(folder) ? fmt::format("it holds no {}, so it is no run folder", kSpecFile)
                         : "no such folder"));
  }
  RunRecord record{.folder = folder};
  // A run writes run.json last and then lets go, so in this order nothing read is behind its state.
  const bool held = is_locked(folder);
  if (is_there(folder / kRunFile)) record.fields = read_run_file(folder);
  record.state = record.text("state");
  if (record.state.empty() || record.state == "pending" || record.state == "running")
    record.state = held ? "running" : "stopped";

  record.spec_text = read_text(folder / kSpecFile);
  record.spec = read_spec(folder / kSpecFile);
  const Value metric = record.setting("sweep.metric");
  record.metric = metric.is_text() ? metric.text() : "loss";
  read_trials(record);
  read_members(record);
  read_curves(record);

  // Those of a run that has been taken up again are of its former winner.
  if (!record.is_complete() || !is_there(folder / kFindingsFile)) return record;
  try {
    record.findings = read_findings(folder / kFindingsFile);
  } catch (const InputError& error) {
    record.findings_problem = error.what();
  }
  return record;
}

}  // namespace covey::io::report
