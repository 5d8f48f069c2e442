// Writes a file so that a crash leaves either the old content or the new.
#include "io/atomic_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>

namespace covey::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferSize = 1 << 16;
constexpr std::string_view kTemporaryPrefix = ".covey-";  ///< The writer's process id follows.

/// Whether renaming over the path would destroy something that is not ours to replace.
bool is_stream(const fs::path& file) {
  std::error_code ignored;
  return fs::is_other(file, ignored) || file == "/dev/stdout" || file.parent_path() == "/dev/fd";
}

void sync_folder(const fs::path& folder, const fs::path& file) {
  // A folder may be writable but not readable, and some file systems cannot sync one.
  const Descriptor descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (descriptor.is_open() && fsync(descriptor.number()) != 0 && errno != EINVAL) {
    throw_file_error(file, "write", errno);
  }
}

}  // namespace

AtomicFile::AtomicFile(fs::path file) : file_(std::move(file)) {
  if (is_stream(file_)) {
    descriptor_ = Descriptor(open(file_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!descriptor_.is_open()) throw_file_error(file_, "write", errno);
    return;
  }
  std::error_code error;
  destination_ = fs::absolute(file_, error);
  if (!error) destination_ = fs::weakly_canonical(destination_, error);
  if (error) throw_file_error(file_, "write", file_.empty() ? ENOENT : error.value());
  if (fs::is_directory(destination_, error)) throw_file_error(file_, "write", EISDIR);

  for (int attempt = 0; !descriptor_.is_open(); ++attempt) {
    temporary_ = destination_.parent_path() /
                 fmt::format("{}{}-{}.tmp", kTemporaryPrefix, getpid(), attempt);
    const int number = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (number < 0 && errno != EEXIST) throw_file_error(file_, "write", errno);
    descriptor_ = Descriptor(number);
  }
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (pending_.size() + bytes.size() > kBufferSize) {
    write_through(pending_);
    pending_.clear();
  }
  if (bytes.size() > kBufferSize) {
    write_through(bytes);
  } else {
    pending_.insert(pending_.end(), bytes.begin(), bytes.end());
  }
}

void AtomicFile::write_through(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_file_error(file_, "write", errno);
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void AtomicFile::commit(const fs::path& previous) {
  write_through(pending_);
  pending_.clear();
  if (temporary_.empty()) return;
  // A network file system may report a full disk only at the sync or the close.
  if (fsync(descriptor_.number()) != 0 || close(descriptor_.release()) != 0)
    throw_file_error(file_, "write", errno);
  if (!previous.empty() && std::rename(destination_.c_str(), previous.c_str()) != 0 &&
      errno != ENOENT)
    throw_file_error(previous, "write", errno);
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0)
    throw_file_error(file_, "write", errno);
  temporary_.clear();
  sync_folder(destination_.parent_path(), file_);
}

void write_file(const fs::path& file, std::string_view content) {
  AtomicFile output(file);
  output.write(content);
  output.commit();
}

void remove_abandoned_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with(kTemporaryPrefix) || !name.ends_with(".tmp")) continue;
    pid_t writer = 0;
    std::from_chars(name.data() + kTemporaryPrefix.size(), name.data() + name.size(), writer);
    // In containers, each process may well get the id that the last one had.
    if (writer > 0 && (writer == getpid() || (kill(writer, 0) != 0 && errno == ESRCH)))
      fs::remove(entry.path(), ignored);
  }
}

}  // namespace covey::io
