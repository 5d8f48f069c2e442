// Saving a predictor in the format that the file's name asks for.
#include <covey/error.h>
#include <fmt/core.h>

#include "engine/export/onnx_model.h"
#include "engine/predict/predictor.h"

namespace covey {

void Predictor::save(const std::filesystem::path& file) const {
  if (file.extension() == ".safetensors")
    return engine::export_safetensors(file, data_->checkpoint, data_->spec);
  if (file.extension() != ".onnx") return io::write_checkpoint(file, data_->checkpoint);

  io::OnnxModel model;
  try {
    model = engine::onnx_model_of(*this);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: model {} cannot be written as ONNX: {}", file.string(),
                                 data_->model.name, error.what()));
  }
  io::write_onnx(file, model);
}

}  // namespace covey
