// What a Predictor holds, and how one is made from a checkpoint.
#pragma once

#include <covey/predictor.h>

#include <vector>

#include "engine/predict/scorer.h"
#include "io/checkpoint.h"

namespace covey {

struct Predictor::Data {
  Model model;
  io::Checkpoint checkpoint;
  engine::ResolvedSpec spec;
  std::vector<Settings> settings;  ///< Of each of the checkpoint's members.

  static const Data& of(const Predictor& predictor) { return *predictor.data_; }

  /// Its members as a scorer takes them, and their shares of the output.
  std::vector<engine::Network> networks() const;
  std::vector<double> shares() const;
  Evaluation evaluate(const engine::Examples& examples, const engine::Scorer& scorer) const;
};

namespace engine {

/// Throws InputError unless the weights are exactly those of the model under the stored spec.
std::shared_ptr<const Predictor::Data> make_predictor(const Model& model, io::Checkpoint checkpoint,
                                                      const Spec& overrides = {});

}  // namespace engine
}  // namespace covey
