// The folder that a run owns and writes.
#pragma once

#include <covey/value.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace covey::io {

inline constexpr std::string_view kSpecFile = "spec.toml";
inline constexpr std::string_view kRunFile = "run.json";
inline constexpr std::string_view kTrialsFile = "trials.csv";
inline constexpr std::string_view kMembersFile = "members.csv";
inline constexpr std::string_view kMetricsFile = "metrics.csv";
inline constexpr std::string_view kBestFile = "best.covey";
inline constexpr std::string_view kEnsembleFile = "ensemble.covey";
inline constexpr std::string_view kMemberWeightsFile = "checkpoints/members.covey";

/// The file of a member that is too large to share the one above.
std::string own_weights_file(std::string_view member);

/// Whether the folder has any of the files above.
bool holds_run(const std::filesystem::path& folder);

/// Throws InputError unless a run could take this folder. Creates nothing.
void check_run_folder(const std::filesystem::path& folder);

/// Creates parent/LABEL-YYYYMMDD-HHMMSS, with -2, -3 and so on if another has taken the name.
std::filesystem::path new_run_folder(const std::filesystem::path& parent, std::string_view label);

/// The .covey file that a path means: a file itself; for a run folder, the file that holds `member`
/// if that is given, else the ensemble, else the best model.
std::filesystem::path model_file(const std::filesystem::path& path, std::string_view member = {});

/// Holds the folder's lock for as long as it lives.
class RunFolder {
 public:
  /// Creates and locks the folder. Throws InputError if it holds a run or is locked.
  explicit RunFolder(std::filesystem::path folder);
  ~RunFolder();
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  /// The path at which to write one of its files. Creates the subfolder that `name` may have.
  std::filesystem::path prepare(std::string_view name) const;

  /// Replaces one of its files atomically.
  void write(std::string_view name, std::string_view content) const;

  /// The same with a JSON object, nested by the dots of the keys. NaN is written as null.
  void write_json(std::string_view name, const Settings& fields) const;

 private:
  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace covey::io
