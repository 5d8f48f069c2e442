// Cases for the losses and their gradients.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {
namespace {

std::string words(const auto& args, Variant variant) {
  return fmt::format("{} count={}{}", args.kind == LossKind::logistic ? "logistic" : "squared",
                     args.count, variant.words());
}

/// Some logits are large enough to overflow a plain exponential, on either side.
OperandCase outputs(const auto& args, Variant variant) {
  const auto logit = [](const Place& place) {
    const double reach = place.index % 16 == 5 ? 120 : 4;
    return static_cast<float>(reach * (2 * place.random->uniform() - 1));
  };
  return input<float>("output", args.count,
                      args.kind == LossKind::logistic ? logit : variant.numbers());
}

/// The logistic loss takes labels, and also probabilities.
OperandCase targets(const auto& args, Variant variant) {
  const auto label = [](const Place& place) {
    RandomStream& random = *place.random;
    return static_cast<float>(place.index % 4 == 3 ? random.uniform() : random.below(2));
  };
  return variant.data(input<float>("target", args.count,
                                   args.kind == LossKind::logistic ? label : variant.numbers()));
}

/// An element has three terms: max(output, 0), target * output, and a logarithm below 1 of an
/// exponential. They pass through those two functions, 3 more roundings, the sum and its scaling.
std::vector<double> logistic_tolerance(const Evidence& evidence, std::size_t /*operand*/) {
  const auto& args = std::get<Loss>(evidence.given());
  double magnitude = 0;
  for (Index i = 0; i < args.count; ++i) {
    magnitude += std::abs(args.output.as<double>()[i]) * (1 + args.target.as<double>()[i]) + 1;
  }
  const double mean = magnitude / static_cast<double>(args.count);
  return {mean * error_of(2 * kFunctionRoundings + 3 + args.count + 2)};
}

/// The terms are a sigmoid and a target, each at most 1. Beside the sigmoid's own roundings come
/// their difference and three for the scale.
std::vector<double> logistic_gradient_tolerance(const Evidence& evidence, std::size_t /*operand*/) {
  const auto& args = std::get<LossGradient>(evidence.given());
  const double scale = std::abs(*args.dloss.as<double>()) / static_cast<double>(args.count);
  std::vector<double> bounds(args.count, 2 * scale * error_of(kFunctionRoundings + 3 + 4));
  return bounds;
}

std::string softmax_words(const SoftmaxShape& shape, Variant variant) {
  return fmt::format("rows={} votes={} classes={}{}", shape.rows, shape.votes, shape.classes,
                     variant.words());
}

/// One vote in four is spread too wide for a plain exponential. In a distant variant, all of a
/// vote's logits are far above 0 or far below.
OperandCase softmax_logits(const SoftmaxShape& shape, Variant variant) {
  return input<float>("logits", shape.count(), [=](const Place& place) {
    const Index vote = place.index / shape.classes + place.member;
    const double centre = !variant.distant ? 0 : vote % 2 == 0 ? 1000 : -1000;
    const double reach = vote % 4 == 3 ? 120 : 4;
    return static_cast<float>(centre + reach * (2 * place.random->uniform() - 1));
  });
}

/// In a special variant the last row's label is no class, in a way that goes by the case's rows and
/// by the member.
OperandCase softmax_labels(const SoftmaxShape& shape, Variant variant) {
  return variant.data(input<float>("labels", shape.rows, [=](const Place& place) {
    const std::array<float, 6> bad{-1, static_cast<float>(shape.classes), 0.5F, NAN, 3e9F, -0.5F};
    if (variant.special && place.index == shape.rows - 1) {
      return bad[(3 * shape.rows + place.member) % bad.size()];
    }
    return static_cast<float>(place.random->below(shape.classes));
  }));
}

/// Of a vote's sum of exponentials. Rounding a logit's distance d from the largest changes its term
/// by d exp(-d) roundings of the largest term, which is less than one.
constexpr Index roundings_of_softmax(const SoftmaxShape& shape) {
  return kFunctionRoundings + 2 * shape.classes;
}

/// A vote's terms are two logits and a logarithm, which turns the sum's relative error into an
/// absolute one.
std::vector<double> softmax_tolerance(const Evidence& evidence, std::size_t /*operand*/) {
  const auto& args = std::get<SoftmaxLoss>(evidence.given());
  const SoftmaxShape& shape = args.shape;
  const Index votes = shape.rows * shape.votes;
  double bound = 0;
  for (Index vote = 0; vote < votes; ++vote) {
    const std::span logits(args.logits.as<double>() + vote * shape.classes, shape.classes);
    const auto [least, largest] = std::ranges::minmax(logits);
    const double terms = 2 * std::max(largest, -least) + std::log(shape.classes);
    bound +=
        terms * error_of(kFunctionRoundings + votes + 4) + error_of(roundings_of_softmax(shape));
  }
  return {bound / static_cast<double>(shape.rows)};
}

/// A probability is an exponential over the sum. Unless it vanishes, its argument is below 64 and
/// may be rounded twice.
std::vector<double> softmax_gradient_tolerance(const Evidence& evidence, std::size_t operand) {
  const auto& args = std::get<SoftmaxLossGradient>(evidence.given());
  const SoftmaxShape& shape = args.shape;
  const double scale = std::abs(*args.dloss.as<double>()) / static_cast<double>(shape.rows);
  const double error = error_of(roundings_of_softmax(shape) + kFunctionRoundings + 2 * 64 + 6);
  std::vector<double> bounds = evidence.expected(operand);
  for (Index i = 0; i < shape.count(); ++i) {
    const double label = args.labels.as<double>()[i / shape.classes / shape.votes];
    const double target = label == static_cast<double>(i % shape.classes) ? scale : 0;
    bounds[i] = (std::abs(bounds[i]) + target) * error + scale * std::exp(-64.0);
  }
  return bounds;
}

void add_softmax(std::vector<Case>& list, const SoftmaxShape& shape, Variant variant = {}) {
  list.push_back(make_case(SoftmaxLoss{shape}, variant));
  list.push_back(make_case(SoftmaxLossGradient{shape}, variant));
}

}  // namespace

Case make_case(const Loss& args, Variant variant) {
  // Squares cannot cancel. Each takes 3 roundings before the sum, and its scaling takes 2.
  const Judge squared = rounded(variant.whole ? 2 : 3 + args.count + 2);
  const Judge judge = args.kind == LossKind::logistic ? within(logistic_tolerance) : squared;
  return {words(args, variant),
          args,
          {outputs(args, variant), targets(args, variant), output<float>("loss", 1, judge)}};
}

Case make_case(const LossGradient& args, Variant variant) {
  const Judge judge =
      args.kind == LossKind::logistic ? within(logistic_gradient_tolerance) : rounded(4);
  return {words(args, variant),
          args,
          {outputs(args, variant), targets(args, variant), input("dloss", 1, between(-2, 2)),
           output<float>("doutput", args.count, judge)}};
}

Case make_case(const SoftmaxLoss& args, Variant variant) {
  return {softmax_words(args.shape, variant),
          args,
          {softmax_logits(args.shape, variant), softmax_labels(args.shape, variant),
           output<float>("loss", 1, within_with_nan(softmax_tolerance))}};
}

Case make_case(const SoftmaxLossGradient& args, Variant variant) {
  return {softmax_words(args.shape, variant),
          args,
          {softmax_logits(args.shape, variant), softmax_labels(args.shape, variant),
           input("dloss", 1, between(-2, 2)),
           output<float>("dlogits", args.shape.count(), within(softmax_gradient_tolerance))}};
}

void add_loss_cases(std::vector<Case>& list) {
  for (const LossKind kind : {LossKind::logistic, LossKind::squared}) {
    for (const Index count : {1, 3, 7, 17, 64, 67, 259, 16411}) {
      const Variant variant{.shared_input = count == 64};
      list.push_back(make_case(Loss{kind, count}, variant));
      list.push_back(make_case(LossGradient{kind, count}, variant));
    }
  }
  list.push_back(make_case(Loss{LossKind::squared, 33001}, {.whole = true}));

  add_softmax(list, {1, 1, 1});
  add_softmax(list, {3, 1, 2}, {.distant = true});
  add_softmax(list, {64, 1, 10}, {.shared_input = true});
  add_softmax(list, {7, 3, 16});
  add_softmax(list, {5, 1, 33}, {.distant = true});
  add_softmax(list, {19, 32, 10});
  add_softmax(list, {5, 1, 1031});
  add_softmax(list, {4, 1, 10}, {.special = true});
  add_softmax(list, {5, 2, 3}, {.special = true});
}

}  // namespace covey::kernels::cases
