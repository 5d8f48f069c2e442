// What covey predict gives for a detector: boxes as CSV or JSON, and pictures that show them.
#pragma once

#include <covey/predictor.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/output_file.h"

namespace covey::cli {

void predict_boxes(const Program& program, const PredictArguments& arguments,
                   const Predictor& predictor, const Inputs& inputs);

}  // namespace covey::cli
