// What covey predict writes for a denoiser: an image file for each input.
#pragma once

#include <covey/predictor.h>

#include <filesystem>

#include "frontends/cli/output_file.h"

namespace covey::cli {

/// `out` is a folder, or an image file if there is one row. Nothing is written unless every image
/// has a file of its own that is none of the inputs.
void write_denoised(const Predictor& predictor, const Dataset& data,
                    const std::filesystem::path& out, const Inputs& inputs, const Context& context);

}  // namespace covey::cli
