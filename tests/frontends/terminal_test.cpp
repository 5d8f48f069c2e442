// The progress bar, colour and Ctrl-C.
#include <termios.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "workspace.h"

namespace covey::testing {
namespace {

/// The lines that stay on a screen on which a carriage return lets later text cover earlier text.
Words visible_lines(const std::string& output) {
  Words lines;
  for (const std::string& written : split(output, '\n')) {
    std::string& line = lines.emplace_back();
    for (const std::string& layer : split(written, '\r')) line.replace(0, layer.size(), layer);
  }
  return lines;
}

class Terminal : public Workspace {
 protected:
  /// What a tiny sweep writes to a terminal that has both of its streams.
  std::string output_on_terminal(unsigned short columns, const Words& environment) const {
    Channel terminal = Channel::terminal(columns);
    Launch command = launch(training());
    command.environment = environment;
    command.out = command.err = terminal.writing_end();
    Process process(command);
    const std::string output = terminal.drain();
    EXPECT_EQ(process.finish().status, 0) << output;
    return output;
  }
};

TEST_F(Terminal, GetsABarThatLeavesNoTrace) {
  const std::string output = output_on_terminal(100, {"TERM=xterm"});
  EXPECT_THAT(output, AllOf(ContainsRegex("\rsearch \\[[= ]+\\] +[0-9]+%"), HasSubstr("\x1b[1m")));
  EXPECT_THAT(visible_lines(output), Not(Contains(ContainsRegex("%|search \\[|refit \\["))));
}

TEST_F(Terminal, GetsTheRateAndTheTimeLeftAndLosesTheBarAtCtrlC) {
  Channel terminal = Channel::terminal(100);
  Launch command = launch(training({"--set", "train.steps=10000000"}));
  command.err = terminal.writing_end();
  Process process(command);
  std::string output = terminal.read_until(" left");
  EXPECT_THAT(output, ContainsRegex("%  [0-9.]+[kMG]? samples/s  [0-9][0-9a-z. ]+ left"));
  process.send(SIGINT);
  output += terminal.drain();
  EXPECT_EQ(process.finish().status, 130);
  EXPECT_THAT(visible_lines(output), Contains(::testing::MatchesRegex("interrupted *")));
}

TEST_F(Terminal, NeverGetsABarWiderThanItself) {
  const Words layers = split(output_on_terminal(12, {"TERM=xterm"}), '\r');
  EXPECT_THAT(layers, Contains(StartsWith("search")));
  for (const std::string& layer : layers) {
    if (layer.starts_with("search")) {
      EXPECT_LT(layer.size(), 12) << layer;
    }
  }
}

TEST_F(Terminal, GetsNoEscapeSequenceUnderNoColor) {
  EXPECT_THAT(output_on_terminal(100, {"TERM=xterm", "NO_COLOR=1"}),
              AllOf(HasSubstr("\rsearch ["), Not(HasSubstr("\x1b"))));
}

TEST_F(Terminal, GetsPlainLinesIfItIsDumb) {
  EXPECT_THAT(output_on_terminal(100, {"TERM=dumb"}),
              AllOf(HasSubstr("\nsearch "), Not(HasSubstr("\x1b"))));
}

using Signals = Workspace;

TEST_F(Signals, StopTrainingInOrderWithStatus130) {
  for (const int signal : {SIGINT, SIGTERM}) {
    Process process(launch(training({"--set", "train.steps=10000000"})));
    ASSERT_TRUE(process.wait_for_message("\nsearch "));
    process.send(signal);
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.status, 130) << outcome;
    EXPECT_THAT(outcome.out, IsEmpty());
    EXPECT_THAT(
        outcome.err,
        ContainsRegex("interrupted\nTo go on[^\n]*\n[^\n]* resume runs/deepbind-[-0-9]+\n$"));
  }
}

TEST_F(Signals, EndARunThatIsSlowToStopWhenTheyComeTwice) {
  Channel terminal = Channel::terminal(100);
  Launch command = launch(training({"--set", "train.steps=10000000"}));
  command.err = terminal.writing_end();
  Process process(command);
  terminal.read_until("\rsearch ");
  // As after Ctrl-S, the process blocks on its next write, so it cannot stop in order.
  ASSERT_EQ(tcflow(terminal.writing_end(), TCOOFF), 0);
  // Signals that arrive together count as one, which on a busy machine may be any two.
  for (int sent = 0; !process.has_ended(); ++sent) {
    ASSERT_LT(sent, 100);
    process.send(SIGINT);
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
  }
  EXPECT_EQ(process.finish().status, 130);
}

TEST_F(Signals, EndAnyOtherWorkAtOnceWithStatus130) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "TSan holds a signal back until the blocked write returns, which it never does";
#endif
  import_model();
  // More output than a pipe holds, so that the command is still writing when the signal comes.
  std::string records;
  for (int row = 0; row < 2000; ++row) records += ">" + std::string(1000, 'x') + "\nACGT\n";
  folder.write("many.fa", records);
  const Channel pipe = Channel::pipe();
  Launch command = launch({"predict", "model.covey", "many.fa"});
  command.out = pipe.writing_end();
  Process process(command);
  pipe.wait_for_data();
  process.send(SIGINT);
  EXPECT_EQ(process.finish().status, 130);
}

TEST_F(Signals, DoNotEndARunWhoseMessagesNobodyReads) {
  Channel pipe = Channel::pipe();
  pipe.close_reading_end();
  Launch command = launch(training({"--out", "run"}));
  command.err = pipe.writing_end();
  EXPECT_EQ(Process(command).finish().status, 0);
  EXPECT_TRUE(exists("run/best.covey"));
}

}  // namespace
}  // namespace covey::testing
