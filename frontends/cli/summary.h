// What a finished run tells its user.
#pragma once

#include <covey/train.h>

#include <string>

#include "frontends/cli/commands.h"

namespace covey::cli {

/// What won, what came close, how it does on the test data, and what the run took.
std::string describe_results(const Program& program, const RunSummary& run);

/// Where the run is, and commands on it that work as printed.
std::string describe_next_steps(const Program& program, const Run& run);

/// For a run that has ended early.
std::string describe_resume(const Program& program, const std::filesystem::path& folder,
                            std::int64_t pack);

}  // namespace covey::cli
