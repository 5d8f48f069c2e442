// Failures at each write, sync and rename. This file takes the place of those three calls.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <set>

#include "stopped_runs.h"

namespace covey::engine {
namespace {

struct Sabotage {
  int calls_left = -1;   ///< Before the one that fails. Below 0, none does.
  bool lasts = false;    ///< Then all later calls fail too, as if the process had died.
  std::string victim{};  ///< The call that failed first.
};

thread_local Sabotage* sabotage = nullptr;

bool is_sabotaged(const char* call) {
  if (sabotage == nullptr) return false;
  const bool is_first = sabotage->calls_left-- == 0;
  if (is_first) sabotage->victim = call;
  errno = ENOSPC;
  return is_first || (sabotage->lasts && !sabotage->victim.empty());
}

}  // namespace
}  // namespace covey::engine

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" ssize_t write(int file, const void* bytes, size_t count) {
  if (file <= STDERR_FILENO || !covey::engine::is_sabotaged("write"))
    return syscall(SYS_write, file, bytes, count);
  syscall(SYS_write, file, bytes, count / 2);
  errno = ENOSPC;
  return -1;
}

// No test here can cut the power, so none need wait for the disk.
extern "C" int fsync(int /*file*/) { return covey::engine::is_sabotaged("fsync") ? -1 : 0; }

extern "C" int rename(const char* from, const char* to) noexcept {
  return covey::engine::is_sabotaged("rename") ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace covey::engine {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class FailedSave : public StoppedRun {
 protected:
  FailedSave() { spec.set("sweep.trials", 2).set("sweep.folds", 1).set("train.steps", 30); }

  /// Returns the error, if there is one.
  std::string go_with(Sabotage& trouble, int reports) {
    std::string error;
    sabotage = &trouble;
    try {
      go(reports);
    } catch (const Error& failure) {
      error = failure.what();
    }
    sabotage = nullptr;
    return error;
  }

  /// From the folder as it is now, a process that stops at that report fails at each call in turn.
  void expect_nothing_lost_at_any_call(int reports) {
    const std::string expected = tables_if_never_stopped();
    const auto before = saved_steps();
    fs::create_directories(path);
    const fs::path start = std::exchange(path, folder / "copy");
    std::set<std::string> victims;
    for (int number = 0;; ++number) {
      SCOPED_TRACE(number);
      fs::remove_all(path);
      fs::copy(start, path, fs::copy_options::recursive);
      warnings.clear();
      Sabotage trouble{.calls_left = number / 2, .lasts = number % 2 == 1};
      const std::string error = go_with(trouble, reports);
      if (trouble.victim.empty()) break;
      victims.insert(trouble.victim);
      ASSERT_THAT(error + warnings, HasSubstr("No space left on device"));

      auto after = saved_steps();
      for (const auto& [member, step] : before) ASSERT_GE(after[member], step) << member;
      warnings.clear();
      ASSERT_TRUE(go());
      ASSERT_EQ(tables_in(path), expected);
      ASSERT_EQ(warnings, "");
    }
    EXPECT_THAT(victims, ElementsAre("fsync", "rename", "write"));
  }
};

TEST_F(FailedSave, LosesNothingFromTheStartToAStop) { expect_nothing_lost_at_any_call(3); }

TEST_F(FailedSave, LosesNothingFromAStopToTheEnd) {
  ASSERT_FALSE(go(2));
  ASSERT_FALSE(go(2));
  ASSERT_EQ(io::list_shelf_files(path).size(), 2);
  expect_nothing_lost_at_any_call(0);
}

TEST_F(FailedSave, DoesNotEndARunIfRoomIsMadeInTime) {
  model = mlp(600);  // Each member is then saved as soon as it has finished.
  spec.set("train.steps", 2).set("sweep.refits", 0);
  Sabotage trouble{.calls_left = 0, .lasts = true};
  TrainOptions options = listening(warnings);
  options.out = path;
  options.pack = 1;
  options.context.on_progress = [&](const Progress& /*progress*/) {
    sabotage = warnings.empty() ? &trouble : nullptr;
    return true;
  };
  train(model, data, spec, options);
  EXPECT_THAT(warnings, HasSubstr("No space left on device. The last good checkpoint is kept"));
  EXPECT_EQ(tables_in(path), tables_if_never_stopped());
  EXPECT_EQ(saved_steps().size(), 2);
}

}  // namespace
}  // namespace covey::engine
