// The filters of a network that read the bases, and where in a sequence each scores best.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/predict/predictor.h"

namespace covey::engine {

/// One convolution of the one-hot input, on one strand or on both.
struct FilterBank {
  std::string parameter{};  ///< The name of its weight.
  Index filters = 0;
  Index width = 0;  ///< The bases that a filter spans.
  Index padding = 0;
  float fill = 0;
  bool given_strand = false;
  bool other_strand = false;
  bool gated = false;  ///< Whether a ReLU follows, so that a score below 0 counts for nothing.
  /// [width, 4, filters] and [filters], with a batch norm that follows worked in.
  std::vector<float> weight{};
  std::vector<float> bias{};
};

/// Found by the pattern of the member's graph. A model that takes no sequences has none.
std::vector<FilterBank> filter_banks(const Predictor::Data& predictor, std::size_t member);

/// A filter's best window in one sequence.
struct Hit {
  float score = 0;
  std::int32_t start = 0;  ///< On the given strand. A window may hang over either end.
  bool reverse = false;
};

/// [rows, filters], over every position whatever the layer's stride. A sequence too short for any
/// window scores minus infinity.
std::vector<Hit> best_hits(const FilterBank& bank, const SequenceRows& rows, ThreadPool& pool);

}  // namespace covey::engine
