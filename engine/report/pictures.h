// A denoiser's and a detector's work on a few pictures.
#pragma once

#include <vector>

#include "engine/report/sample.h"
#include "io/report/findings.h"

namespace covey::engine {

std::vector<io::report::Denoised> show_denoising(const Blend& model, const Dataset& data);
std::vector<io::report::Detected> show_detection(const Blend& model, const Dataset& data,
                                                 const Settings& learned);

}  // namespace covey::engine
