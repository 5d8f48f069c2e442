// Connects a run to the console and to Ctrl-C.
#include "frontends/cli/training.h"

#include <optional>

#include "frontends/cli/signals.h"

namespace covey::cli {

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
  Run run = train(model, spec, options);
  program.console.clear_bar();
  return run;
}

void assist_until_stopped(const Model& model, const Spec& spec, TrainOptions options) {
  options.context.on_progress = [](const Progress& /*progress*/) { return !stop_requested(); };
  assist(model, {}, spec, options);
}

}  // namespace covey::cli
