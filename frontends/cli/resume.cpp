// covey resume: goes on with a run that has stopped, or adds trials to it.
#include <covey/report.h>
#include <covey/train.h>
#include <fmt/core.h>

#include <filesystem>

#include "frontends/cli/commands.h"
#include "frontends/cli/text.h"
#include "frontends/cli/training.h"

namespace covey::cli {

void resume_command(const Program& program, const ResumeArguments& arguments) {
  const std::filesystem::path folder = arguments.folder;
  const bool changes_nothing = arguments.assignments.empty() && arguments.train.empty() &&
                               arguments.valid.empty() && arguments.test.empty();
  if (changes_nothing && holds_complete_run(folder)) {
    // A run may have been killed between its last table and its report.
    std::error_code absent;
    if (std::filesystem::last_write_time(folder / "report.html", absent) <
        std::filesystem::last_write_time(folder / "run.json"))
      write_report(folder, program.name);
    program.console.print(fmt::format(
        "The run in {} is complete. To add trials:\n  {}\n", arguments.folder,
        shell_command({program.name, "resume", arguments.folder, "--set", "sweep.trials=N"})));
    return;
  }

  // Without a spec any model will do, for the library to say what is wrong with the folder.
  const std::filesystem::path file = folder / "spec.toml";
  std::error_code unreadable;
  const Model& model = std::filesystem::exists(file, unreadable)
                           ? model_of_spec(program, Spec::load(file), file.string())
                           : program.models.front();
  train_and_tell(program, model, overridden(Spec(), arguments),
                 {.context = program.context,
                  .out = folder,
                  .resume = true,
                  .pack = arguments.pack,
                  .ranks = program.ranks});
}

}  // namespace covey::cli
