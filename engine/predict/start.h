// Whether the weights that training is to start from fit the model.
#pragma once

#include <string>

#include "engine/predict/program.h"
#include "engine/tasks/given_weights.h"

namespace covey::engine {

/// They must be those of the trial's graph, but for a head that is missing or of another size, and
/// for what the model adds to its backbone. Returns a note of what is taken, or throws InputError.
std::string check_start(const GivenWeights& given, const Model& model, const Settings& trial,
                        const Graph& graph, const Inputs& inputs);

}  // namespace covey::engine
