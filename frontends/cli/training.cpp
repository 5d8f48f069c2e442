// Connects a run to the console and to Ctrl-C.
#include "frontends/cli/training.h"

#include <covey/error.h>
#include <covey/report.h>
#include <fmt/core.h>

#include <optional>

#include "frontends/cli/signals.h"
#include "frontends/cli/summary.h"
#include "frontends/cli/text.h"

namespace covey::cli {
namespace {

/// So that the commands on the page run as they are printed.
void name_program_in_report(const Program& program, const Run& run) {
  try {
    if (program.name != "covey") write_report(run.summary().folder, program.name);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the run has met it too, and warned.
  }
}

}  // namespace

Run train_with_progress(const Program& program, const Model& model, const Spec& spec,
                        TrainOptions options) {
  // Only a report of progress notices a request to stop, so until the first one a signal still ends
  // the process at once.
  std::optional<OrderlyStop> orderly_stop;
  options.context = program.context;
  options.context.on_progress = [&](const Progress& progress) {
    if (!orderly_stop) orderly_stop.emplace();
    program.console.show(progress);
    return !stop_requested();
  };
  std::string way_on;
  options.on_stop = [&](const std::filesystem::path& folder) {
    way_on = "\n" + describe_resume(program, folder, options.pack);
  };
  try {
    Run run = train(model, spec, options);
    program.console.clear_bar();
    name_program_in_report(program, run);
    return run;
  } catch (const Interrupted& error) {
    throw Interrupted((stop_requested() ? "interrupted" : error.what()) + way_on);
  } catch (const InputError& error) {
    throw InputError(error.what() + way_on);
  } catch (const Error& error) {
    throw Error(error.what() + way_on);
  }
}

void train_and_tell(const Program& program, const Model& model, const Spec& spec,
                    TrainOptions options) {
  if (program.ranks != nullptr && program.ranks->rank() != 0) {
    options.context.on_progress = [](const Progress& /*progress*/) { return !stop_requested(); };
    assist(model, {}, spec, options);
    return;
  }
  const Run run = train_with_progress(program, model, spec, options);
  program.console.print("\n" + describe_results(program, run.summary()));
  program.console.print(describe_next_steps(program, run));
}

const Model& model_of_spec(const Program& program, const Spec& spec, const std::string& file) {
  if (program.one_model) return program.models.front();
  const Value name = spec.get("model.name");
  if (!name.is_text()) {
    throw InputError(
        fmt::format("{}: model.name must name the model to train, in quotes; `{}` lists them", file,
                    shell_command({program.name, "models"})));
  }
  try {
    return find_model(program.models, name.text());
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: model.name: {}", file, error.what()));
  }
}

}  // namespace covey::cli
