// Runs one command, and turns how it ended into an exit status.
#include <covey/cli.h>
#include <covey/error.h>
#include <fmt/core.h>

#include <exception>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string_view>

#include "frontends/cli/arguments.h"
#include "frontends/cli/signals.h"
#include "frontends/mpi/session.h"

namespace covey::cli {
namespace {

constexpr int kFailureStatus = 1;
constexpr int kBadInputStatus = 2;
constexpr const char* kOutOfMemory =
    "out of memory; use less data or a smaller model or batch, or allow the process more memory "
    "(see `ulimit -v` and any limit of the job or container)";

struct Ending {
  int status = 0;
  std::string text{};  ///< Why, unless the command has finished.
};

Ending ending_of(const std::function<void()>& work) {
  try {
    work();
    // A signal after the last step lets the run finish, but a calling script should still stop.
    return {stop_requested() ? kInterruptedStatus : 0};
  } catch (const Interrupted& error) {
    return {kInterruptedStatus, error.what()};
  } catch (const InputError& error) {
    return {kBadInputStatus, error.what()};
  } catch (const std::bad_alloc&) {
    return {kFailureStatus, kOutOfMemory};
  } catch (const std::exception& error) {
    return {kFailureStatus, error.what()};
  }
}

int tell(Console& console, const Ending& ending) {
  if (ending.text.empty()) return ending.status;
  if (ending.status == kInterruptedStatus) {
    console.report({.text = ending.text});
  } else {
    console.error(ending.text);
  }
  return ending.status;
}

/// Rank 0 speaks for the job, and its status is the job's. Another rank ends with 0 once rank 0
/// knows of its trouble, since a launcher answers any other status by killing the rest.
int run_as_rank(const mpi::Launcher& launcher, Program& program,
                const std::function<void()>& command) {
  std::unique_ptr<mpi::Session> session;
  const Ending joining = ending_of([&] { session = mpi::join(launcher); });
  if (!session) {
    const bool rank_zero_tells = launcher.rank != 0 && joining.status == kBadInputStatus;
    return rank_zero_tells ? 0 : tell(program.console, joining);
  }
  program.ranks = session.get();
  const bool assists = session->rank() != 0;
  std::optional<OrderlyStop>
      orderly_stop;  // mpirun kills all at once when the first rank has gone.
  if (assists) {
    orderly_stop.emplace();
    program.console.drop_results();
  }
  const Ending ending = ending_of(command);
  const bool tells = !assists || session->has_lost_rank_zero();
  if (tells) tell(program.console, ending);
  session->leave(ending.status, ending.text);
  return tells ? ending.status : 0;
}

int run_program(int argc, const char* const* argv, Program program) {
  const SignalHandlers handlers;
  Console& console = program.console;
  program.name = argc > 0 ? argv[0] : "covey";
  program.context.on_message = [&console](const Message& message) { console.report(message); };
  program.context.on_progress = [&console](const Progress& progress) {
    console.show(progress);
    return true;
  };
  const auto command = [&] {
    parse_command(std::span(argv, static_cast<std::size_t>(argc)), program)();
  };

  const mpi::Launcher launcher = mpi::find_launcher();
  mpi::undo_default_binding();
  if (launcher.ranks > 1) {
    const std::string_view name = argc > 1 ? argv[1] : "";
    if (name == "train" || name == "resume") return run_as_rank(launcher, program, command);
    if (launcher.rank != 0) return 0;
    console.report(
        {.text = fmt::format("only train and resume use several ranks, so rank 0 of {} runs this "
                             "alone; with COVEY_MPI=off each would run its own command",
                             launcher.ranks)});
  }
  return tell(console, ending_of(command));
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
