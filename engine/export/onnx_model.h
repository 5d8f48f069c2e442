// A whole predictor as an ONNX model.
#pragma once

#include <covey/predictor.h>

#include "io/export/onnx.h"

namespace covey::engine {

/// It computes Predictor::predict, and points at the predictor's weights. Throws InputError for a
/// model that cannot be translated.
io::OnnxModel onnx_model_of(const Predictor& predictor);

}  // namespace covey::engine
