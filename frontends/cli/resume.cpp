// covey resume.
#include <covey/error.h>

#include "frontends/cli/commands.h"

namespace covey::cli {

void resume_command(const Program& /*program*/, const ResumeArguments& /*arguments*/) {
  throw Error("covey resume is not built yet");
}

}  // namespace covey::cli
