// One member's network, recorded at enough sizes to tell which of them it leaves free.
#pragma once

#include <string>
#include <vector>

#include "engine/export/onnx_ops.h"
#include "engine/predict/predictor.h"

namespace covey::engine {

/// A graph holds numbers for sizes, and a model may compute anything from them. So an axis counts
/// as free only if the model, recorded at several sizes of it, translates to the same nodes each
/// time.
class OnnxNetwork {
 public:
  /// `row` is the shape of a row as in training, whose first `positional` axes are its length, or
  /// its height and width. Throws InputError if the network cannot be translated.
  OnnxNetwork(const Predictor::Data& predictor, std::size_t member, const Shape& row,
              Index positional);

  /// Whether those axes are free. The batch's always is.
  bool takes_any_size() const { return takes_any_size_; }

  /// Adds the network, and returns the name of its output, in the shape that the loss takes.
  std::string add_to(OnnxBuilder& builder, const std::string& input) const;
  /// The axes of that output, given those of the input.
  std::vector<io::OnnxAxis> output_axes(const std::vector<io::OnnxAxis>& input_axes) const;
  /// The same at the size of training.
  const Shape& output_shape() const { return recordings_[0].shape(recordings_[0].output); }

 private:
  void record(Index batch, Shape row);
  bool recordings_agree() const;

  const Predictor::Data& predictor_;
  const Settings& settings_;
  const Weights& weights_;
  bool takes_sequences_;
  std::vector<Recording> recordings_;
  bool takes_any_size_ = false;
};

}  // namespace covey::engine
