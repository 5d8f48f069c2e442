// covey train: runs a model's preset or a spec, or says what running it would take.
#include <covey/error.h>
#include <covey/train.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "frontends/cli/commands.h"
#include "frontends/cli/text.h"
#include "frontends/cli/training.h"

namespace covey::cli {
namespace {

namespace fs = std::filesystem;

/// Whether the argument is meant as a spec. If it is neither, the error for a model fits best.
bool names_spec(const Program& program, const std::string& job) {
  if (program.one_model) return !job.empty();
  if (std::ranges::count(program.models, job, &Model::name) > 0) return false;
  std::error_code unreadable;
  return job == "-" || job.ends_with(".toml") || job.find('/') != std::string::npos ||
         fs::exists(job, unreadable);
}

Spec load_spec(const fs::path& file) {
  if (holds_run(file)) {
    throw InputError(
        fmt::format("{}: this is a folder; to repeat its run, name {}, or else resume it",
                    file.string(), (file / "spec.toml").string()));
  }
  return Spec::load(file);
}

std::string describe_plan(const Console& console, const DryRun& plan) {
  std::string text =
      console.bold("The spec and the data are in order") + "; nothing was written.\n";
  text += format_table({{"device", plan.device},
                        {"trials", format_integer(plan.trials)},
                        {"members", format_integer(plan.members)},
                        {"refits", format_integer(plan.refits)},
                        {"memory", format_bytes(plan.memory_bytes)},
                        {"disk", format_bytes(plan.disk_bytes)}});
  for (const DryRun::Group& group : plan.groups) {
    const std::string heading = fmt::format("{} in {}", format_count(group.members, "member"),
                                            format_count(group.packs, "pack"));
    text += fmt::format("\n{}: {} each, batch {}, {} of these kernels\n", console.bold(heading),
                        format_count(group.parameters, "parameter"), format_integer(group.batch),
                        format_count(group.steps, "step"));
    text += format_list(group.kernels);
  }
  return text;
}

}  // namespace

void train_command(const Program& program, const TrainArguments& arguments) {
  const bool from_file = names_spec(program, arguments.job);
  const Spec spec = overridden(from_file ? load_spec(arguments.job) : Spec(), arguments);
  const Model& model =
      from_file ? model_of_spec(program, spec, arguments.job) : program.model(arguments.job);

  const TrainOptions options{.context = program.context,
                             .out = arguments.out,
                             .runs = "runs",
                             .pack = arguments.pack,
                             .only = arguments.only,
                             .ranks = program.ranks};
  if (arguments.dry_run && (program.ranks == nullptr || program.ranks->rank() == 0)) {
    program.console.print(describe_plan(program.console, dry_run(model, spec, options)));
  } else {
    train_and_tell(program, model, spec, options);
  }
}

}  // namespace covey::cli
