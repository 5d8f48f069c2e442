// covey report: writes a run's page anew.
#include <covey/report.h>
#include <fmt/core.h>

#include "frontends/cli/commands.h"

namespace covey::cli {

void report_command(const Program& program, const ReportArguments& arguments) {
  program.console.print(
      fmt::format("Wrote {}\n", write_report(arguments.folder, program.name).string()));
}

}  // namespace covey::cli
