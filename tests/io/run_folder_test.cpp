// Owning a run folder, and finding its model.
#include "io/run_folder.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>
#include <thread>

#include "fixture.h"
#include "io/checkpoint.h"

namespace covey::io {
namespace {

using RunFolders = FileTest;

TEST_F(RunFolders, AreCreatedWithTheirParentsAndSubfolders) {
  const RunFolder run(folder / "a/b");
  EXPECT_FALSE(holds_run(run.path()));
  run.write("checkpoints/members.covey", "x");
  run.write_json(kRunFile, {{"state", "running"}});
  EXPECT_EQ(read_file(folder / "a/b/checkpoints/members.covey"), "x");
  EXPECT_EQ(read_file(folder / "a/b/run.json"), "{\n  \"state\": \"running\"\n}\n");
  EXPECT_TRUE(holds_run(run.path()));
}

TEST_F(RunFolders, MayHoldUnrelatedFiles) {
  folder.write("notes.txt", "mine");
  RunFolder(folder.path()).write(kSpecFile, "");
  EXPECT_EQ(read_file(folder / "notes.txt"), "mine");
}

TEST_F(RunFolders, AreNeverOverwritten) {
  folder.write("run/best.covey", "");
  EXPECT_THAT(short_refusal([&] { const RunFolder run(folder / "run"); }),
              StartsWith("run: the folder already holds a run (best.covey)"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "run"), {}), 1);
}

TEST_F(RunFolders, HaveOneOwnerAtATime) {
  {
    const RunFolder first(folder.path());
    EXPECT_THAT(refusal([&] { check_run_folder(folder.path()); }), HasSubstr("another run"));
    EXPECT_THAT(refusal([&] { const RunFolder second(folder.path()); }), HasSubstr("another run"));
  }
  EXPECT_NO_THROW(RunFolder(folder.path()));
}

TEST_F(RunFolders, AreReleasedByAProcessThatDies) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const RunFolder run(folder.path());
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_FALSE(fs::is_empty(folder.path()));
  EXPECT_NO_THROW(RunFolder(folder.path()));
}

TEST_F(RunFolders, CheckingCreatesNothing) {
  check_run_folder(folder / "a/b");
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(RunFolders, CannotBeAFileOrLieBelowOne) {
  folder.write("file", "");
  EXPECT_EQ(short_refusal([&] { check_run_folder(folder / "file"); }),
            "file: cannot hold a run, since it is not a folder");
  EXPECT_EQ(short_refusal([&] { check_run_folder(folder / "file/run"); }),
            "file/run: cannot hold a run, since file is not a folder");
}

TEST_F(RunFolders, StartedAtOnceGetDifferentNames) {
  std::vector<fs::path> paths(20);
  std::vector<std::jthread> threads;
  threads.reserve(paths.size());
  for (fs::path& path : paths) {
    threads.emplace_back([&] { path = new_run_folder(folder / "runs", "m"); });
  }
  threads.clear();
  EXPECT_EQ(std::set(paths.begin(), paths.end()).size(), paths.size());
  for (const fs::path& path : paths) {
    EXPECT_TRUE(fs::is_directory(path));
    EXPECT_THAT(path.filename(), ::testing::MatchesRegex("m-[0-9]{8}-[0-9]{6}(-[0-9]+)?"));
  }
}

TEST_F(RunFolders, StandForTheEnsembleOrElseTheBestModel) {
  const fs::path best = folder.write(kBestFile, "");
  EXPECT_EQ(model_file(folder.path()), best);
  const fs::path ensemble = folder.write(kEnsembleFile, "");
  EXPECT_EQ(model_file(folder.path()), ensemble);
  EXPECT_EQ(model_file(best, "t000.f0.s0"), best);
}

TEST_F(RunFolders, FindTheShelfThatHoldsAMember) {
  const auto shelve = [&](const fs::path& file, const std::string& member) {
    write_checkpoint(with_its_folder(file), {.members = {{.id = member}}});
    return file;
  };
  const fs::path first = shelve(shelf_files(folder.path(), "members").newest, "t000.f0.s0");
  shelve(shelf_files(folder.path(), "members").previous, "t000.f0.s0");
  const fs::path second = shelve(shelf_files(folder.path(), "members-2").previous, "t001.f0.s0");
  const fs::path own = shelve(shelf_files(folder.path(), "t002.refit.s1").newest, "t002.refit.s1");
  folder.write("checkpoints/notes.covey", "a user's");
  EXPECT_EQ(list_shelf_files(folder.path()).size(), 4);
  EXPECT_EQ(model_file(folder.path(), "t000.f0.s0"), first);
  EXPECT_EQ(model_file(folder.path(), "t001.f0.s0"), second);
  EXPECT_EQ(model_file(folder.path(), "t002.refit.s1"), own);
  EXPECT_THAT(refusal([&] { model_file(folder.path(), "t003.f0.s0"); }), HasSubstr("no weights"));
}

TEST_F(RunFolders, AreFreeIfARunWasKilledBeforeItWroteItsSpec) {
  folder.write(kRunFile, R"({"state": "pending"})");
  EXPECT_FALSE(holds_run(folder.path()));
  folder.write(kRunFile, R"({"state": "of another program"})");
  EXPECT_TRUE(holds_run(folder.path()));
}

TEST_F(RunFolders, LoseTheTemporaryFilesOfDeadWritersAlone) {
  const fs::path dead = folder.write("checkpoints/.covey-2000000000-0.tmp", "");
  const fs::path alive = folder.write(fmt::format(".covey-{}-0.tmp", getppid()), "");
  const RunFolder run(folder.path());
  EXPECT_FALSE(fs::exists(dead));
  EXPECT_TRUE(fs::exists(alive));
}

TEST_F(RunFolders, WithoutAModelSayWhy) {
  EXPECT_THAT(refusal([&] { model_file(folder / "no"); }), HasSubstr("no such file"));
  EXPECT_THAT(refusal([&] { model_file(folder.path()); }), HasSubstr("holds no run"));
  const RunFolder run(folder.path());
  run.write(kSpecFile, "");
  EXPECT_THAT(refusal([&] { model_file(folder.path()); }), HasSubstr("still running"));
}

}  // namespace
}  // namespace covey::io
