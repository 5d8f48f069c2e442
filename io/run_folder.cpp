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
#include "io/descriptor.h"
#include "io/json.h"

namespace covey::io {
namespace {

namespace fs = std::filesystem;

// It is never removed: a process that had opened the old file could then lock it beside the owner
// of a new one.
constexpr std::string_view kLockFile = ".covey.lock";

constexpr std::array kRunFiles{kSpecFile,    kRunFile,  kTrialsFile,   kMembersFile,
                               kMetricsFile, kBestFile, kEnsembleFile, kMemberWeightsFile};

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

bool is_locked(const fs::path& folder) {
  const Descriptor file(open((folder / kLockFile).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = whole_file_lock();
  return file.is_open() && fcntl(file.number(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

[[noreturn]] void fail_locked(const fs::path& folder) {
  throw InputError(fmt::format("{}: another run is using this folder; choose another with --out",
                               folder.string()));
}

void check_holds_no_run(const fs::path& folder) {
  for (const std::string_view name : kRunFiles) {
    if (!is_present(folder / name)) continue;
    throw InputError(fmt::format(
        "{}: the folder already holds a run ({}), which is never overwritten; choose another "
        "with --out",
        folder.string(), name));
  }
}

std::string time_stamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return fmt::format("{:04}{:02}{:02}-{:02}{:02}{:02}", local.tm_year + 1900, local.tm_mon + 1,
                     local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec);
}

}  // namespace

bool holds_run(const fs::path& folder) {
  return std::ranges::any_of(kRunFiles,
                             [&](std::string_view name) { return is_present(folder / name); });
}

void check_run_folder(const fs::path& folder) {
  if (folder.empty()) throw InputError("the path of the run folder is empty");
  if (is_locked(folder)) fail_locked(folder);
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

std::string own_weights_file(std::string_view member) {
  return fmt::format("checkpoints/{}.covey", member);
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
  if (member.empty() && is_present(path / kEnsembleFile)) return path / kEnsembleFile;
  if (!member.empty() && is_present(path / own_weights_file(member)))
    return path / own_weights_file(member);
  const std::string_view name = member.empty() ? kBestFile : kMemberWeightsFile;
  if (!member.empty() && !is_present(path / name) && is_present(path / kBestFile)) {
    throw InputError(
        fmt::format("{}: the run has no weights of {}; {} lists its members and their states",
                    path.string(), member, kMembersFile));
  }
  if (!is_present(path / name)) {
    throw InputError(fmt::format("{}: the run has no {}; {}", path.string(), name,
                                 is_locked(path) ? "it is still running" : "did it finish?"));
  }
  return path / name;
}

RunFolder::RunFolder(fs::path folder) : path_(std::move(folder)) {
  check_run_folder(path_);
  create_folder(path_);
  Descriptor file(open((path_ / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open()) throw_file_error(path_, "write", errno);
  struct flock lock = whole_file_lock();
  if (fcntl(file.number(), F_OFD_SETLK, &lock) != 0) {
    if (errno == EAGAIN || errno == EACCES) fail_locked(path_);
    throw_file_error(path_, "lock the folder", errno);
  }
  // A whole run may have come and gone since the first check.
  check_holds_no_run(path_);
  lock_ = file.release();
}

RunFolder::~RunFolder() { close(lock_); }

fs::path RunFolder::prepare(std::string_view name) const {
  fs::path file = path_ / name;
  create_folder(file.parent_path());
  return file;
}

void RunFolder::write(std::string_view name, std::string_view content) const {
  write_file(prepare(name), content);
}

void RunFolder::write_json(std::string_view name, const Settings& fields) const {
  write(name, format_json(fields));
}

}  // namespace covey::io
