// Runs a finished model over a bounded sample of rows, for the report's figures.
#pragma once

#include <span>
#include <vector>

#include "engine/report/report.h"
#include "io/report/findings.h"

namespace covey::engine {

io::report::Findings gather_findings(const TrainingData& data, const Scorer& scorer,
                                     const Finalists& finalists);

/// Its corners, less those that lie too close together to be seen. Equal scores are one step.
/// There is none unless both labels occur.
std::vector<io::report::Point> roc_curve(std::span<const float> scores,
                                         std::span<const float> labels);

}  // namespace covey::engine
