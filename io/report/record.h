// All that a run folder says of its run.
#pragma once

#include <covey/value.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/report/findings.h"
#include "io/spec_file.h"

namespace covey::io::report {

// A number that the run has not written is NaN.

struct MemberRecord {
  std::string id{};
  std::string state{};
  /// Both by their column, such as "valid_loss". A curve's points are steps and values.
  std::map<std::string, double, std::less<>> figures{};
  std::map<std::string, std::vector<Point>, std::less<>> curves{};
};

struct TrialRecord {
  std::string id{};
  std::string state{};
  double mean = 0;
  double deviation = 0;
  double count = 0;
  double best_step = 0;
  std::vector<std::string> settings{};  ///< A cell for each of the record's `keys`.
  std::vector<MemberRecord> members{};  ///< Of the search.

  /// The mean of a column over the members that have it.
  double figure(std::string_view column) const;
};

struct RunRecord {
  std::filesystem::path folder{};
  /// That of run.json; or "stopped" if it says "running", but no process holds the folder.
  std::string state{};
  std::string spec_text{};
  SpecEntries spec{};
  Settings fields{};                   ///< Of run.json.
  std::string metric{};                ///< What ranks the trials.
  std::vector<std::string> metrics{};  ///< All of the task's, with the one that says most first.
  std::vector<std::string> keys{};     ///< Those that vary.
  std::vector<TrialRecord> trials{};   ///< Best first.
  std::vector<MemberRecord> refits{};
  std::optional<Findings> findings{};
  std::string findings_problem{};  ///< Why a file of them could not be read.

  double number(std::string_view field) const;
  std::string text(std::string_view field) const;
  /// The spec's value, which is empty if the key is unset or varies.
  Value setting(std::string_view key) const;
  /// The first trial, unless none has a score yet.
  const TrialRecord* leader() const;
  bool is_complete() const { return state == "complete"; }
  bool has_ensemble() const;
};

/// Needs no lock. The files may then be from moments apart, and some may not be there yet.
RunRecord read_record(const std::filesystem::path& folder);

}  // namespace covey::io::report
