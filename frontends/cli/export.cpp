// covey export: writes a run's model, or one member, to a file of its own.
#include <covey/error.h>
#include <covey/predictor.h>
#include <fmt/core.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/output_file.h"
#include "frontends/cli/text.h"

namespace covey::cli {

void export_command(const Program& program, const ExportArguments& arguments) {
  if (!arguments.out.ends_with(".covey") && !arguments.out.ends_with(".safetensors")) {
    throw InputError(fmt::format(
        "{}: cannot export to this format; the file's name must end in .covey or .safetensors",
        arguments.out));
  }
  check_output(arguments.out, {.model = arguments.file});
  const Predictor predictor =
      Predictor::load(arguments.file, program.models, {.member = arguments.member});
  predictor.save(arguments.out);
  const std::vector<std::string> members = predictor.members();
  program.console.print(fmt::format("Wrote {}, with {}.\n", arguments.out,
                                    members.size() == 1
                                        ? "member " + members.front()
                                        : format_count(std::ssize(members), "member")));
}

}  // namespace covey::cli
