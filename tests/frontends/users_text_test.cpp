// Users' text stays text: on the terminal, in tables, and in the names of files.
#include <covey/image.h>

#include "workspace.h"

namespace covey::testing {
namespace {

using UsersText = Workspace;

TEST_F(UsersText, IsNoFormulaInPredictions) {
  import_model();
  folder.write("in.fa", ">=1+1\nGG\n>@a\nGG\n>-2+3\nGG\n>-2.5\nGG\n>\"=1\"\nGG\n>a\x1b[2J\nGG\n");
  output_of({"predict", "model.covey", "in.fa", "--out", "out.tsv"});
  EXPECT_THAT(Table(read("out.tsv"), '\t').column("name"),
              ElementsAre("'=1+1", "'@a", "'-2+3", "-2.5", R"("""=1""")", R"(a\x1B[2J)"));
}

TEST_F(UsersText, CannotActOnTheTerminal) {
  import_model();
  const std::string name = "a\x1b]0;b\a\r\u009B.covey";
  const std::string shown = R"(a\x1B]0;b\x07\x0D\u009B.covey)";
  EXPECT_THAT(refusal_of({"inspect", name}), HasSubstr(shown));
  std::filesystem::rename(folder / "model.covey", folder / name);
  EXPECT_THAT(output_of({"inspect", name}), StartsWith(shown));
  EXPECT_THAT(output_of({"inspect", name, "--json"}),
              HasSubstr(R"(a\u001b]0;b\u0007\r\u009B.covey)"));

  Channel terminal = Channel::terminal(80);
  Launch on_terminal = launch({"inspect", name});
  on_terminal.out = terminal.writing_end();
  Process process(on_terminal);
  EXPECT_THAT(terminal.drain(), StartsWith("\x1b[1m" + shown + "\x1b[0m"));
  EXPECT_EQ(process.finish().status, 0);
}

TEST_F(UsersText, NamesNoFileOutsideTheOutputFolder) {
  write_image(folder / "a\x1b.png", {{{8, 8, 1}, std::vector<float>(64)}});
  folder.write("lists/in.txt", "../a\x1b.png\n");
  output_of({"train", "dncnn", "--train", "lists/in.txt", "--valid", "lists/in.txt", "--out", "run",
             "--set", "train.steps=1", "--set", "train.batch=1", "--set", "data.patch=4", "--set",
             "model.depth=3", "--set", "model.width=0.05"});
  output_of({"predict", "run", "lists/in.txt", "--out", "clean"});
  EXPECT_TRUE(exists("clean/a_.png"));
}

}  // namespace
}  // namespace covey::testing
