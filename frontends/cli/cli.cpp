// Runs one command, and turns how it ended into an exit status.
#include <covey/cli.h>
#include <covey/error.h>

#include <exception>
#include <new>
#include <span>

#include "frontends/cli/arguments.h"
#include "frontends/cli/signals.h"

namespace covey::cli {
namespace {

constexpr int kFailureStatus = 1;
constexpr int kBadInputStatus = 2;

int run_program(int argc, const char* const* argv, Program program) {
  const SignalHandlers handlers;
  Console& console = program.console;
  program.name = argc > 0 ? argv[0] : "covey";
  program.context.on_message = [&console](const Message& message) { console.report(message); };
  program.context.on_progress = [&console](const Progress& progress) {
    console.show(progress);
    return true;
  };
  try {
    parse_command(std::span(argv, static_cast<std::size_t>(argc)), program)();
    // A signal after the last step lets the run finish, but a calling script should still stop.
    return stop_requested() ? kInterruptedStatus : 0;
  } catch (const Interrupted&) {
    console.report({.text = "interrupted"});
    return kInterruptedStatus;
  } catch (const InputError& error) {
    console.error(error.what());
    return kBadInputStatus;
  } catch (const std::bad_alloc&) {
    console.error("out of memory");
    return kFailureStatus;
  } catch (const std::exception& error) {
    console.error(error.what());
    return kFailureStatus;
  }
}

}  // namespace

int run(int argc, const char* const* argv, const std::vector<Model>& models) {
  Console console;
  return run_program(argc, argv, {.models = models, .console = console});
}

int run(int argc, const char* const* argv, const Model& model) {
  Console console;
  return run_program(argc, argv, {.models = {model}, .one_model = true, .console = console});
}

}  // namespace covey::cli
