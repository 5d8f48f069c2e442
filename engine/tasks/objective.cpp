// Classification, regression, denoising and detection.
#include "engine/tasks/objective.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/nn/metrics.h"
#include "engine/ops/ops.h"
#include "engine/tasks/own_loss.h"
#include "engine/tasks/reading.h"

namespace covey::engine {
namespace {

/// `logits` is [votes, classes]. The result may overlap its start.
void count_votes(std::span<const float> logits, std::span<float> result) {
  const std::size_t classes = result.size();
  const std::size_t votes = logits.size() / classes;
  std::vector<float> by_class(logits.size());
  for (std::size_t vote = 0; vote < votes; ++vote) {
    const auto own = logits.subspan(vote * classes, classes);
    const double total = log_sum_exp(own) + std::log(static_cast<double>(votes));
    for (std::size_t i = 0; i < classes; ++i)
      by_class[i * votes + vote] = static_cast<float>(own[i] - total);
  }
  for (std::size_t i = 0; i < classes; ++i)
    result[i] = static_cast<float>(log_sum_exp(std::span(by_class).subspan(i * votes, votes)));
}

double auc_of_two_classes(std::span<const float> logits, std::span<const float> labels) {
  std::vector<float> margins(labels.size());
  for (std::size_t row = 0; row < margins.size(); ++row)
    margins[row] = logits[2 * row + 1] - logits[2 * row];
  return auc(margins, labels);
}

/// The mean over the columns of a measure of each.
double by_column(double (*measure)(std::span<const float>, std::span<const float>),
                 std::span<const float> outputs, std::span<const float> targets,
                 std::size_t columns) {
  if (columns == 1) return measure(outputs, targets);
  std::vector<float> own_outputs(targets.size() / columns);
  std::vector<float> own_targets(own_outputs.size());
  double sum = 0;
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t row = 0; row < own_outputs.size(); ++row) {
      own_outputs[row] = outputs[row * columns + column];
      own_targets[row] = targets[row * columns + column];
    }
    sum += measure(own_outputs, own_targets);
  }
  return sum / static_cast<double>(columns);
}

}  // namespace

Objective Objective::of_classes(std::vector<std::string> names) {
  Objective objective;
  objective.kind_ = Kind::classes;
  objective.classes_ = std::move(names);
  return objective;
}

Objective Objective::unscaled_regression(std::int64_t per_row) {
  Objective objective;
  objective.per_row_ = per_row;
  objective.kind_ = Kind::regression;
  return objective;
}

Objective Objective::regression(std::span<const float> targets, std::int64_t per_row) {
  const auto count = static_cast<double>(targets.size());
  Objective objective = unscaled_regression(per_row);
  objective.mean_ = std::accumulate(targets.begin(), targets.end(), 0.0) / count;
  double squares = 0;
  for (const double target : targets)
    squares += (target - objective.mean_) * (target - objective.mean_);
  objective.scale_ = std::sqrt(squares / count);
  return objective;
}

Objective Objective::denoising() {
  Objective objective;
  objective.kind_ = Kind::denoising;
  return objective;
}

Objective Objective::detection(std::vector<std::string> classes) {
  Objective objective = of_classes(std::move(classes));
  objective.kind_ = Kind::detection;
  return objective;
}

Objective Objective::from(const Settings& learned) {
  const auto get = [&](const char* key) {
    const auto found = learned.find(key);
    return found == learned.end() ? Value() : found->second;
  };
  if (get("objective") == Value("denoise")) return denoising();
  const Value classes = get("classes");
  std::vector<std::string> names = classes.empty() ? std::vector<std::string>() : texts_of(classes);
  if (get("objective") == Value("detect")) {
    require(!names.empty(), "its task has no classes");
    return detection(std::move(names));
  }
  if (get("objective") == Value("classify")) {
    if (classes.empty()) return classification();
    require(names.size() > 1, "its task has fewer than two classes");
    return of_classes(std::move(names));
  }
  require(get("objective") == Value("regress") && get("target_mean").is_number() &&
              get("target_scale").is_number(),
          "its task has no objective that this version of covey knows");
  const Value per_row = get("targets_per_row");
  require(per_row.empty() || (per_row.is_integer() && per_row.integer() > 0),
          "its task's targets_per_row is no count");
  Objective objective = unscaled_regression(per_row.empty() ? 1 : per_row.integer());
  objective.mean_ = get("target_mean").real();
  objective.scale_ = get("target_scale").real();
  return objective;
}

void Objective::store(Settings& learned) const {
  learned["objective"] = classifies()                ? "classify"
                         : kind_ == Kind::regression ? "regress"
                         : detects()                 ? "detect"
                                                     : "denoise";
  if (!classes_.empty()) learned["classes"] = Value::List(classes_.begin(), classes_.end());
  if (kind_ != Kind::regression) return;
  learned["target_mean"] = mean_;
  learned["target_scale"] = scale_;
  if (per_row_ > 1) learned["targets_per_row"] = per_row_;
}

Objective Objective::judged_by(const Model& model, const ResolvedSpec& spec) const {
  if (!model.loss) return *this;
  require(kind_ != Kind::denoising && !detects(),
          "model {}: a {} cannot have a loss of its own, but only a classifier or a regressor",
          model.name, learner());
  Objective objective = *this;
  objective.own_loss_ = std::make_shared<OwnLoss>(model, spec, outputs(), per_row_);
  return objective;
}

const char* Objective::learner() const {
  if (classifies()) return "classifier";
  return kind_ == Kind::regression ? "regressor" : detects() ? "detector" : "denoiser";
}

std::string Objective::description() const {
  if (detects()) return fmt::format("detect {} class{}", outputs(), outputs() == 1 ? "" : "es");
  if (kind_ == Kind::classes) return fmt::format("classify into {} classes", classes_.size());
  return classifies() ? "classify" : kind_ == Kind::regression ? "regress" : "denoise";
}

Tensor Objective::shaped(Tensor output, Tensor input, const std::string& model) const {
  const Shape shape = output.shape();
  const Index batch = input.size(0);
  if (kind_ == Kind::denoising) {
    require(shape == input.shape(), "model {}: its output is {}, but must be like its input, {}",
            model, to_string(shape), to_string(input.shape()));
    return output;
  }
  if (detects()) {
    const Tensor anchors = output.graph().named(kAnchors);
    require(anchors && shape.size() == 5 && shape[0] == batch && shape[3] == anchors.size(1) &&
                shape[4] == kernels::PredictionField::classes + outputs(),
            "model {}: its output is {}, but a detector's must be that of nn::boxes", model,
            to_string(shape));
    return output;
  }
  if (kind_ == Kind::classes && shape.size() == 3 && shape[0] == batch && shape[2] == outputs() &&
      !info(output).ragged) {
    require(!own_loss_, "model {}: its output is {}, but votes cannot have a loss of their own",
            model, to_string(shape));
    return output;
  }
  if (element_count(shape) == batch * outputs())
    return reshape(output, outputs() > 1 ? Shape{batch, outputs()} : Shape{batch});
  require(per_row_ == 1,
          "model {}: its output is {}, but must be [{}, {}], with a number for each target", model,
          to_string(shape), batch, per_row_);
  require(kind_ == Kind::classes,
          "model {}: its output is {}, but must be one number for each of the batch's {} rows",
          model, to_string(shape), batch);
  throw InputError(fmt::format(
      "model {}: its output is {}, but must be [{}, {}], with a number for each class; if the "
      "targets are values and not classes, set data.objective = \"regress\"",
      model, to_string(shape), batch, outputs()));
}

std::vector<float> Objective::standardised(std::vector<float> targets) const {
  for (float& target : targets) target = static_cast<float>((target - mean_) / scale_);
  return targets;
}

Objective::Loss Objective::loss(const Settings& trial, Tensor output,
                                Tensor standardised_target) const {
  if (own_loss_) {
    const Tensor own = own_loss_->record(trial, output, standardised_target);
    return {own, own};
  }
  const auto loss_of = kind_ == Kind::binary    ? logistic_loss
                       : kind_ == Kind::classes ? softmax_loss
                                                : squared_loss;
  const Tensor loss = loss_of(output, standardised_target);
  const bool votes = kind_ == Kind::classes && output.shape().size() == 3;
  return {loss, votes ? loss / static_cast<double>(output.size(1)) : loss};
}

/// Targets are labels or standardised, so an untrained network's loss is about 1. One that has
/// blown up may well stay finite, with every ReLU dead. The scale of a model's own loss is unknown.
double Objective::diverged_loss() const {
  return own_loss_ ? std::numeric_limits<double>::infinity() : 1e6;
}

std::span<float> Objective::restore(std::span<float> outputs, std::int64_t rows) const {
  if (kind_ == Kind::regression) {
    for (float& output : outputs) output = static_cast<float>(output * scale_ + mean_);
  }
  const std::size_t width = outputs.size() / rows;
  const std::size_t classes = classes_.size();
  if (kind_ != Kind::classes || width == classes) return outputs;
  for (std::int64_t row = 0; row < rows; ++row)
    count_votes(outputs.subspan(row * width, width), outputs.subspan(row * classes, classes));
  return outputs.first(rows * classes);
}

double Objective::mean_loss(std::span<const float> outputs, std::span<const float> targets) const {
  if (own_loss_) return own_loss_->mean(outputs, targets);
  if (kind_ == Kind::binary) return mean_logistic_loss(outputs, targets);
  return kind_ == Kind::classes ? mean_softmax_loss(outputs, targets)
                                : mean_squared_error(outputs, targets);
}

Metrics Objective::metrics(std::span<const float> outputs, std::span<const float> targets) const {
  Metrics result{{"loss", mean_loss(outputs, targets)}};
  switch (kind_) {
    case Kind::binary:
      result["auc"] = auc(outputs, targets);
      result["accuracy"] = accuracy(outputs, targets);
      break;
    case Kind::classes:
      if (classes_.size() == 2) result["auc"] = auc_of_two_classes(outputs, targets);
      result["accuracy"] = top_accuracy(outputs, targets);
      break;
    case Kind::regression:
      result["pearson"] = by_column(pearson, outputs, targets, per_row_);
      result["spearman"] = by_column(spearman, outputs, targets, per_row_);
      break;
    case Kind::denoising:
      result["psnr"] = -10 * std::log10(result["loss"]);
      break;
    case Kind::detection:
      throw Error("a detector is not judged by a number for each row");
  }
  return result;
}

std::vector<std::string> Objective::metric_names() const {
  if (kind_ == Kind::denoising) return {"loss", "psnr"};
  if (detects()) return {"loss", "map50"};
  if (kind_ == Kind::regression) return {"loss", "pearson", "spearman"};
  if (classes_.size() > 2) return {"loss", "accuracy"};
  return {"loss", "auc", "accuracy"};
}

double cost(const std::string& metric, double value) {
  if (std::isnan(value)) return std::numeric_limits<double>::infinity();
  return metric == "loss" ? value : -value;
}

}  // namespace covey::engine
