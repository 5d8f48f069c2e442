// A loss that a model brings: recorded into training steps, and run on the host to judge outputs.
#pragma once

#include <covey/model.h>

#include <span>
#include <string>
#include <vector>

#include "engine/plan/plan.h"
#include "engine/spec/resolved_spec.h"

namespace covey::engine {

class OwnLoss {
 public:
  /// A row has so many outputs and targets. Throws InputError if the loss cannot be recorded.
  OwnLoss(const Model& model, const ResolvedSpec& spec, Index outputs, Index targets);

  /// One number, in the graph of `output`.
  Tensor record(const Settings& settings, Tensor output, Tensor target) const;

  /// Over any number of rows. It calls none of the model's code, so any thread may ask.
  double mean(std::span<const float> outputs, std::span<const float> targets) const;

 private:
  /// The mean loss of a batch of one size.
  struct Pass {
    Index batch = 0;
    Plan plan{};
    std::vector<float> scalars{};
  };

  Pass record_pass(const Settings& settings, Index batch) const;

  std::string model_;
  decltype(Model::loss) loss_;
  Index outputs_;
  Index targets_;
  std::vector<Pass> passes_;  ///< Whole batches first, and then the rows that are left over.
};

}  // namespace covey::engine
