// Measures of how well outputs match targets. Each is NaN where the data leaves it undefined.
#pragma once

#include <span>

namespace covey::engine {

double mean_logistic_loss(std::span<const float> logits, std::span<const float> labels);
double mean_squared_error(std::span<const float> outputs, std::span<const float> targets);

/// The share of rows whose logit is above 0 exactly when their label is 1.
double accuracy(std::span<const float> logits, std::span<const float> labels);

/// These take a logit for each class, row after row, and each row's class number. A tie goes to the
/// first class.
double mean_softmax_loss(std::span<const float> logits, std::span<const float> labels);
double top_accuracy(std::span<const float> logits, std::span<const float> labels);

double log_sum_exp(std::span<const float> logits);

/// The area under the ROC curve. A tie counts a half.
double auc(std::span<const float> scores, std::span<const float> labels);

double pearson(std::span<const float> a, std::span<const float> b);

/// Tied values share their mean rank.
double spearman(std::span<const float> a, std::span<const float> b);

}  // namespace covey::engine
