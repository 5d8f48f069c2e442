// The sequences that motifs are built from.
#pragma once

#include "engine/predict/predictor.h"

namespace covey::engine {

struct MotifSample {
  Dataset data{};           ///< An even spread of the given sequences, with long ones in pieces.
  SequenceRows shuffles{};  ///< Of some of those: what a filter meets by chance.

  const SequenceRows& rows() const { return std::get<SequenceRows>(data.data().inputs); }
};

/// With no `given` data, reads the training data that the model's spec names.
MotifSample sample_for_motifs(const Predictor::Data& predictor, const Dataset& given,
                              Runtime& runtime);

}  // namespace covey::engine
