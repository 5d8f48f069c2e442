// The folder that a run owns and writes.
#pragma once

#include <covey/value.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace covey::io {

inline constexpr std::string_view kSpecFile = "spec.toml";
inline constexpr std::string_view kRunFile = "run.json";
inline constexpr std::string_view kTrialsFile = "trials.csv";
inline constexpr std::string_view kMembersFile = "members.csv";
inline constexpr std::string_view kMetricsFile = "metrics.csv";
inline constexpr std::string_view kBestFile = "best.covey";
inline constexpr std::string_view kEnsembleFile = "ensemble.covey";
inline constexpr std::string_view kReportFile = "report.html";
inline constexpr std::string_view kCheckpointFolder = "checkpoints";

/// The two files in which a shelf of members is kept.
struct ShelfFiles {
  std::filesystem::path newest{};
  std::filesystem::path previous{};
};

/// A shelf is named after its one member, or else "members", "members-2", "refits" and so on.
ShelfFiles shelf_files(const std::filesystem::path& folder, std::string_view shelf);

/// Those that are there, previous ones too, in the order of their names.
std::vector<std::filesystem::path> list_shelf_files(const std::filesystem::path& folder);

/// Whether the folder has any of the files above.
bool holds_run(const std::filesystem::path& folder);

/// Whether a run is using it now.
bool is_locked(const std::filesystem::path& folder);

/// Throws InputError unless a run could take this folder. Creates nothing.
void check_run_folder(const std::filesystem::path& folder);

/// Creates parent/LABEL-YYYYMMDD-HHMMSS, with -2, -3 and so on if another has taken the name.
std::filesystem::path new_run_folder(const std::filesystem::path& parent, std::string_view label);

/// The .covey file that a path means: a file itself; for a run folder, the file that holds `member`
/// if that is given, else the ensemble, else the best model.
std::filesystem::path model_file(const std::filesystem::path& path, std::string_view member = {});

/// Creates the folder that the file is to be in, and returns the file.
std::filesystem::path with_its_folder(std::filesystem::path file);

/// Holds the folder's lock for as long as it lives.
class RunFolder {
 public:
  enum class Purpose { start, resume };

  /// Throws InputError if the folder is locked. To start, it creates the folder, which must hold no
  /// run; to resume, the folder must hold one.
  explicit RunFolder(std::filesystem::path folder, Purpose purpose = Purpose::start);
  ~RunFolder();
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  /// Replaces one of its files atomically.
  void write(std::string_view name, std::string_view content) const;

  /// The same with a JSON object, nested by the dots of the keys. NaN is written as null.
  void write_json(std::string_view name, const Settings& fields) const;

 private:
  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace covey::io
