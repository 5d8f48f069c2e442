// The folder that a run owns and writes.
#include "io/run_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "io/atomic_file.h"
#include "io/checkpoint.h"
#include "io/descriptor.h"
#include "io/json.h"
#include "io/run_file.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

// It is never removed: a process that had opened the old file could then lock it beside the owner
// of a new one.
constexpr std::string_view kLockFile = ".covey.lock";

constexpr std::array kRunFiles{kSpecFile,    kRunFile,  kTrialsFile,   kMembersFile,
                               kMetricsFile, kBestFile, kEnsembleFile, kReportFile};

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) throw_file_error(folder, "create the folder", error.value());
}

/// Open-file-description locks, unlike classic ones, also keep apart two runs of one process.
struct flock whole_file_lock() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

[[noreturn]] void fail_locked(const fs::path& folder, RunFolder::Purpose purpose) {
  throw InputError(fmt::format("{}: another run is using this folder; {}", folder.string(),
                               purpose == RunFolder::Purpose::start
                                   ? "choose another with --out"
                                   : "it can be resumed once that process has ended"));
}

/// A run writes run.json before spec.toml, and one that was killed in between has left nothing.
bool was_never_begun(const fs::path& folder) {
  try {
    return field_of(read_run_file(folder), "state") == Value("pending");
  } catch (const Error&) {
    return false;
  }
}

/// The name of one that is there, or "".
std::string some_run_file(const fs::path& folder) {
  for (const std::string_view name : kRunFiles) {
    if (is_present(folder / name) && !(name == kRunFile && was_never_begun(folder)))
      return std::string(name);
  }
  return list_shelf_files(folder).empty() ? "" : std::string(kCheckpointFolder);
}

void check_holds_no_run(const fs::path& folder) {
  const std::string name = some_run_file(folder);
  if (name.empty()) return;
  throw InputError(fmt::format(
      "{}: the folder already holds a run ({}), which is never overwritten; choose another with "
      "--out{}",
      folder.string(), name, name == kSpecFile ? ", or resume it" : ""));
}

void check_can_resume(const fs::path& folder) {
  if (is_locked(folder)) fail_locked(folder, RunFolder::Purpose::resume);
  if (is_present(folder / kSpecFile)) return;
  std::error_code ignored;
  throw InputError(fmt::format("{}: {}", folder.string(),
                               !is_present(folder) ? "no such run folder"
                               : !fs::is_directory(folder, ignored)
                                   ? "this is a file; name the run folder"
                                   : "the folder has no spec.toml, so no run to resume"));
}

/// The newest file that holds the member, if there is one.
fs::path file_of_member(const fs::path& folder, std::string_view member) {
  const std::vector<fs::path> files = list_shelf_files(folder);
  const ShelfFiles own = shelf_files(folder, member);
  for (const fs::path& file : {own.newest, own.previous}) {
    if (std::ranges::binary_search(files, file)) return file;
  }
  // A shelf's newest file sorts before its previous one.
  for (const fs::path& file : files) {
    if (file.filename().string().starts_with('t')) continue;
    if (std::ranges::count(read_description(file).members, member, &StoredMember::id) > 0)
      return file;
  }
  return {};
}

std::string time_stamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return fmt::format("{:04}{:02}{:02}-{:02}{:02}{:02}", local.tm_year + 1900, local.tm_mon + 1,
                     local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec);
}

}  // namespace

ShelfFiles shelf_files(const fs::path& folder, std::string_view shelf) {
  return {folder / kCheckpointFolder / fmt::format("{}.covey", shelf),
          folder / kCheckpointFolder / fmt::format("{}.previous.covey", shelf)};
}

std::vector<fs::path> list_shelf_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder / kCheckpointFolder, ignored)) {
    std::string form = entry.path().filename().string();
    std::erase_if(form,
                  [](char letter) { return letter == '-' || (letter >= '0' && letter <= '9'); });
    for (const char* shelf : {"members", "refits", "t.f.s", "t.refit.s"}) {
      const ShelfFiles names = shelf_files({}, shelf);
      if (form == names.newest.filename() || form == names.previous.filename())
        files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

bool holds_run(const fs::path& folder) { return !some_run_file(folder).empty(); }

bool is_locked(const fs::path& folder) {
  const Descriptor file(open((folder / kLockFile).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = whole_file_lock();
  return file.is_open() && fcntl(file.number(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void check_run_folder(const fs::path& folder) {
  if (folder.empty()) throw InputError("the path of the run folder is empty");
  if (is_locked(folder)) fail_locked(folder, RunFolder::Purpose::start);
  check_holds_no_run(folder);

  fs::path nearest = folder;
  while (nearest.has_relative_path() && !is_present(nearest)) nearest = nearest.parent_path();
  if (nearest.empty()) nearest = ".";
  std::error_code ignored;
  if (!fs::is_directory(nearest, ignored)) {
    throw InputError(fmt::format("{}: cannot hold a run, since {} is not a folder", folder.string(),
                                 nearest == folder ? "it" : nearest.string()));
  }
  if (access(nearest.c_str(), W_OK | X_OK) != 0) throw_file_error(folder, "write", errno);
}

fs::path new_run_folder(const fs::path& parent, std::string_view label) {
  create_folder(parent);
  std::string name = fmt::format("{}-{}", label, time_stamp());
  std::ranges::replace(name, '/', '-');
  for (int number = 1;; ++number) {
    fs::path folder = parent / (number == 1 ? name : fmt::format("{}-{}", name, number));
    // Of all who ask for one name at once, mkdir grants it to exactly one.
    if (mkdir(folder.c_str(), 0777) == 0) return folder;
    if (errno != EEXIST) throw_file_error(folder, "create the folder", errno);
  }
}

fs::path model_file(const fs::path& path, std::string_view member) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) {
    throw InputError(fmt::format("{}: no such file or run folder", path.string()));
  }
  if (!fs::is_directory(status)) return path;
  if (!holds_run(path)) {
    throw InputError(fmt::format("{}: the folder holds no run; name a run folder or a .covey file",
                                 path.string()));
  }
  if (!member.empty()) {
    if (fs::path file = file_of_member(path, member); !file.empty()) return file;
    throw InputError(
        fmt::format("{}: the run has no weights of {}; {} lists its members and their states",
                    path.string(), member, kMembersFile));
  }
  for (const std::string_view name : {kEnsembleFile, kBestFile}) {
    if (is_present(path / name)) return path / name;
  }
  throw InputError(
      fmt::format("{}: the run has no {}; {}", path.string(), kBestFile,
                  is_locked(path) ? "it is still running" : "did it finish? If not, resume it"));
}

RunFolder::RunFolder(fs::path folder, Purpose purpose) : path_(std::move(folder)) {
  if (purpose == Purpose::start) {
    check_run_folder(path_);
    create_folder(path_);
  } else {
    check_can_resume(path_);
  }
  Descriptor file(open((path_ / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open()) throw_file_error(path_, "write", errno);
  struct flock lock = whole_file_lock();
  if (fcntl(file.number(), F_OFD_SETLK, &lock) != 0) {
    if (errno == EAGAIN || errno == EACCES) fail_locked(path_, purpose);
    throw_file_error(path_, "lock the folder", errno);
  }
  // A whole run may have come and gone since the first check.
  if (purpose == Purpose::start) check_holds_no_run(path_);
  remove_abandoned_files(path_);
  remove_abandoned_files(path_ / kCheckpointFolder);
  lock_ = file.release();
}

RunFolder::~RunFolder() { close(lock_); }

fs::path with_its_folder(fs::path file) {
  create_folder(file.parent_path());
  return file;
}

void RunFolder::write(std::string_view name, std::string_view content) const {
  write_file(with_its_folder(path_ / name), content);
}

void RunFolder::write_json(std::string_view name, const Settings& fields) const {
  write(name, format_json(fields));
}

}  // namespace covey::io
