// covey report.
#include <covey/error.h>

#include "frontends/cli/commands.h"

namespace covey::cli {

void report_command(const Program& /*program*/, const ReportArguments& /*arguments*/) {
  throw Error("covey report is not built yet");
}

}  // namespace covey::cli
