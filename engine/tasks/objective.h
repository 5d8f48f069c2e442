// What the output is trained toward: a label, a value, an image or boxes. It gives the loss and
// the metrics.
#pragma once

#include <covey/predictor.h>
#include <covey/tensor.h>
#include <covey/value.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace covey::engine {

class OwnLoss;
class ResolvedSpec;

/// A regressor trains on standardised targets, and reports in their own units.
class Objective {
 public:
  enum class Kind : std::uint8_t {
    binary,   ///< One logit, for label 1 against 0.
    classes,  ///< A logit for each class.
    regression,
    denoising,
    detection,  ///< Its loss is the task's, and its metrics are the Detector's.
  };

  static Objective classification() { return {}; }
  static Objective of_classes(std::vector<std::string> names);
  /// The targets must not all be equal. Several in a row share one mean and scale.
  static Objective regression(std::span<const float> targets, std::int64_t per_row = 1);
  /// For a network whose raw outputs are already in the targets' units.
  static Objective unscaled_regression(std::int64_t per_row = 1);
  static Objective denoising();
  static Objective detection(std::vector<std::string> classes);

  /// From and to what a checkpoint stores of its task.
  static Objective from(const Settings& learned);
  void store(Settings& learned) const;

  /// The same with the model's own loss, if it has one.
  Objective judged_by(const Model& model, const ResolvedSpec& spec) const;

  Kind kind() const { return kind_; }
  bool classifies() const { return kind_ == Kind::binary || kind_ == Kind::classes; }
  const std::vector<std::string>& classes() const { return classes_; }
  bool detects() const { return kind_ == Kind::detection; }
  /// How many numbers a model gives for each row, unless it denoises; or a detector's classes.
  std::int64_t outputs() const { return classes_.empty() ? per_row_ : std::ssize(classes_); }
  std::int64_t targets_per_row() const { return per_row_; }
  /// Such as "classifier".
  const char* learner() const;
  /// Such as "classify into 10 classes".
  std::string description() const;

  /// A model's output in the shape that the loss takes. Throws InputError if it cannot have that.
  Tensor shaped(Tensor output, Tensor input, const std::string& model) const;

  /// What the network is trained on.
  std::vector<float> standardised(std::vector<float> targets) const;
  struct Loss {
    Tensor trained;
    Tensor reported;  ///< The mean over the votes, where `trained` is their sum.
  };
  Loss loss(const Settings& trial, Tensor output, Tensor standardised_target) const;
  /// A loss on standardised targets from which a network counts as blown up, though it is finite.
  double diverged_loss() const;

  /// Turns a network's outputs for so many rows into the targets' own units, in place, and returns
  /// them. A row's votes become the logarithms of their mean probabilities.
  std::span<float> restore(std::span<float> outputs, std::int64_t rows) const;
  double restore_loss(double loss) const { return loss * scale_ * scale_; }

  /// These take outputs in the targets' own units. A denoiser's are taken as one image.
  double mean_loss(std::span<const float> outputs, std::span<const float> targets) const;
  Metrics metrics(std::span<const float> outputs, std::span<const float> targets) const;
  std::vector<std::string> metric_names() const;

 private:
  Kind kind_ = Kind::binary;
  std::vector<std::string> classes_;
  std::int64_t per_row_ = 1;
  std::shared_ptr<const OwnLoss> own_loss_;
  double mean_ = 0;
  double scale_ = 1;
};

/// A metric's value turned so that lower is better. What is undefined is worst.
double cost(const std::string& metric, double value);

}  // namespace covey::engine
