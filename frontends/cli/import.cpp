// covey import: turns weights that were trained elsewhere into a .covey file.
#include <covey/predictor.h>
#include <fmt/core.h>

#include <filesystem>

#include "frontends/cli/commands.h"
#include "frontends/cli/output_file.h"

namespace covey::cli {
namespace {

/// Weights from elsewhere do not say how their images were prepared, and a wrong guess is no error.
std::string describe_assumptions(const std::string& file) {
  if (std::filesystem::path(file).extension() == ".safetensors") return "";
  const FileInfo info = inspect(file);
  const Spec spec = Spec::parse(info.spec);
  const Value size = spec.get("data.size");
  if (!info.run.empty() || size.empty() || size.is_text()) return "";
  return fmt::format(
      "It takes images with data.size = {}, data.mean = {} and data.std = {}.\n"
      "If it was trained with others, import it again and give them with --set.\n",
      to_string(size), to_string(spec.get("data.mean")), to_string(spec.get("data.std")));
}

}  // namespace

void import_command(const Program& program, const ImportArguments& arguments) {
  const Model& model = program.model(arguments.model);
  check_output(arguments.out, {.model = arguments.weights});
  Predictor::import_from(arguments.weights, model, assign_all({}, arguments.assignments))
      .save(arguments.out);
  program.console.print(fmt::format("Wrote {}, a {} model.\n", arguments.out, model.name));
  program.console.print(describe_assumptions(arguments.out));
}

}  // namespace covey::cli
