// Training as a person watches it, for the commands that train.
#pragma once

#include <covey/train.h>

#include "frontends/cli/commands.h"

namespace covey::cli {

/// Trains in the program's context, showing progress and stopping in order at Ctrl-C.
Run train_with_progress(const Program& program, const Model& model, const Spec& spec,
                        TrainOptions options);

/// The part of a rank other than 0, which shows nothing.
void assist_until_stopped(const Model& model, const Spec& spec, TrainOptions options);

}  // namespace covey::cli
