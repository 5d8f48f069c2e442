// Training a step at a time, for a program that wants to watch or to decide when to stop.
#pragma once

#include <covey/context.h>
#include <covey/model.h>
#include <covey/predictor.h>
#include <covey/spec.h>
#include <covey/train.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace covey {

/// The members that a spec searches: every trial, fold and seed, all in memory at once. Each passes
/// through the same weights as in `train`, however the steps are grouped. Nothing is ranked,
/// retired, refitted or written. One thread may use it at a time, and not from its callbacks.
class Pack {
 public:
  /// Throws InputError for what `train` would refuse, and if the members do not fit in memory.
  Pack(const Model& model, const Splits& data, const Spec& spec, const Context& context = {});
  Pack(Pack&& other) noexcept;
  Pack& operator=(Pack&& other) noexcept;
  ~Pack();

  /// Takes each member so many steps further, or to its trial's length. Returns false if all had
  /// reached that already. After Interrupted, each is at the end of some step and can go on.
  bool step(std::int64_t steps = 1);

  /// Such as "t007.f1.s0", by trial, fold and seed.
  std::vector<std::string> members() const;
  /// The keys that vary between trials.
  Settings settings(std::string_view member) const;
  std::int64_t steps_done(std::string_view member) const;
  /// The mean training loss over the steps that it last took together; NaN before any.
  double loss(std::string_view member) const;

  /// With the running statistics.
  Weights weights(std::string_view member) const;
  /// What the next step will find for each parameter on its batch, before clipping and decay. For
  /// a regressor without a loss of its own, they are of the loss on standardised targets.
  Weights gradients(std::string_view member) const;
  /// On its fold, or on the validation set.
  Metrics validate(std::string_view member) const;
  /// A copy of the network as it is now.
  Predictor predictor(std::string_view member) const;

 private:
  struct Data;
  std::unique_ptr<Data> data_;
};

}  // namespace covey
