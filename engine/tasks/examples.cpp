// Checking targets, and supplying negatives.
#include "engine/tasks/examples.h"

#include <algorithm>

#include "engine/ops/ops.h"
#include "engine/tasks/box_rows.h"
#include "engine/tasks/classes.h"
#include "engine/tasks/shuffle.h"

namespace covey::engine {
namespace {

/// Long sequences need fewer shuffles to keep a model from memorising them, and would fill memory.
constexpr Index kMostShuffledBases = 100'000'000;

bool is_sequences(const Dataset& data) {
  return std::holds_alternative<SequenceRows>(data.data().inputs);
}

bool has_negatives_file(const ResolvedSpec& spec) {
  return spec.has("data.negatives") && !spec["data.negatives"].empty();
}

/// The first target that keeps them from being all 0 or 1, or all -1 or 1.
auto first_non_label(const std::vector<float>& targets) {
  const auto other = std::ranges::find_if(targets, [](float target) { return target != 1; });
  if (other == targets.end() || (*other != 0 && *other != -1)) return other;
  return std::ranges::find_if(targets,
                              [&](float target) { return target != 1 && target != *other; });
}

std::vector<float> labels_of(const Dataset& data) {
  std::vector<float> labels = data.data().targets;
  if (const auto bad = first_non_label(labels); bad != labels.end()) {
    throw InputError(
        fmt::format("{}: row {} has the target {}, but a classifier takes the labels 0 and 1",
                    data.data().source, bad - labels.begin() + 1, *bad));
  }
  std::ranges::replace(labels, -1.0F, 0.0F);
  labels.resize(data.rows(), 1);
  return labels;
}

Dataset with_rows(const Dataset& data, SequenceRows rows) {
  return Dataset(
      std::make_shared<Dataset::Data>(Dataset::Data{data.data().source, std::move(rows)}));
}

Index targets_per_row(const Dataset& data) {
  return std::max<Index>(std::ssize(data.data().targets) / data.rows(), 1);
}

Objective objective_for(const Model& model, const Dataset& train, ResolvedSpec& spec,
                        const Runtime& runtime) {
  const Task task = model.task;
  if (task == Task::denoising) return Objective::denoising();
  if (task == Task::detection) return Objective::detection(train.data().classes);
  const std::vector<float>& targets = train.data().targets;
  const bool named = !train.data().classes.empty();
  const bool binary = !named && first_non_label(targets) == targets.end();
  const Index per_row = targets_per_row(train);
  if (per_row > 1) {
    if (spec["data.objective"].text() == "classify") {
      spec.refuse(
          "data.objective",
          fmt::format("{} targets for each row are values to regress on, and no classes", per_row));
    }
    spec.settle("data.objective", "regress");
  }
  if (spec["data.objective"].text() == "auto") {
    const bool labelled = binary || named || has_negatives_file(spec) || looks_like_classes(train);
    spec.settle("data.objective", labelled ? "classify" : "regress");
    if (!binary && task != Task::sequences && has_whole_targets(train)) {
      runtime.note(fmt::format(
          R"(the targets are whole numbers, and are taken as {}; data.objective = "{}" changes that)",
          labelled ? "classes" : "values", labelled ? "regress" : "classify"));
    }
  }
  if (spec["data.objective"].text() == "classify") {
    const bool is_images = std::holds_alternative<ImageRows>(train.data().inputs);
    const bool one_logit =
        task == Task::sequences || has_negatives_file(spec) || (binary && !is_images);
    return one_logit ? Objective::classification() : Objective::of_classes(classes_of(train));
  }

  if (named) {
    spec.refuse("data.objective",
                fmt::format("{} has classes, such as \"{}\", and so no values to regress on",
                            train.data().source, train.data().classes.front()));
  }
  if (has_negatives_file(spec))
    spec.refuse("data.negatives", "data.negatives has no meaning in a regression");
  require(!targets.empty(), "{}: there are no values to regress on", train.data().source);
  require(std::ranges::min(targets) < std::ranges::max(targets),
          "{}: every target is {}, so there is nothing to learn", train.data().source,
          targets.front());
  return model.loss ? Objective::unscaled_regression(per_row)
                    : Objective::regression(targets, per_row);
}

}  // namespace

bool Examples::lacks_negatives(const Objective& objective) const {
  return objective.kind() == Objective::Kind::binary &&
         std::ranges::find(targets, 0.0F) == targets.end();
}

std::vector<std::int32_t> Examples::cycled(std::span<const std::int32_t> rows, Index pairs) const {
  if (partners == 0) return {rows.begin(), rows.end()};
  std::vector<std::int32_t> list;
  for (Index copy = 1; copy <= std::min(kernels::ceil_div(pairs, std::ssize(rows)), partners);
       ++copy) {
    for (const std::int32_t row : rows) {
      list.push_back(row);
      list.push_back(static_cast<std::int32_t>(row + copy * drawn));
    }
  }
  return list;
}

std::vector<float> Examples::targets_of(std::span<const std::int32_t> rows) const {
  const Index width = std::ssize(targets) / data.rows();
  std::vector<float> result(rows.size() * width);
  for (Index i = 0; i < std::ssize(rows); ++i)
    std::copy_n(targets.begin() + rows[i] * width, width, result.begin() + i * width);
  return result;
}

Objective choose_objective(const Model& model, const Dataset& train, ResolvedSpec& spec,
                           const Runtime& runtime) {
  return objective_for(model, train, spec, runtime).judged_by(model, spec);
}

Examples examples_of(const Dataset& data, const Dataset& negatives, const Objective& objective,
                     const Runtime& runtime) {
  const std::string& source = data.data().source;
  const bool binary = objective.kind() == Objective::Kind::binary;
  require(!negatives || objective.classifies(), "data.negatives has no meaning in a regression");
  require(!negatives || (binary && is_sequences(data) && is_sequences(negatives)),
          "data.negatives serves sequences of two classes alone");
  if (objective.detects()) check_boxes(data, objective.classes());
  if (objective.kind() == Objective::Kind::denoising || objective.detects())
    return {.data = data, .drawn = data.rows()};
  require(!data.data().targets.empty() || (binary && is_sequences(data)), "{}: there are no {}",
          source, objective.classifies() ? "labels" : "values to compare with");
  require(targets_per_row(data) == objective.targets_per_row(),
          "{}: the model takes {} target{} for each row, but was given {}", source,
          objective.targets_per_row(), objective.targets_per_row() == 1 ? "" : "s",
          targets_per_row(data));
  if (objective.kind() == Objective::Kind::classes)
    return {.data = data,
            .targets = class_numbers(data, objective.classes(), runtime),
            .drawn = data.rows()};
  if (const auto& classes = data.data().classes; !classes.empty()) {
    throw InputError(fmt::format("{} has classes, such as \"{}\", but the model {}", source,
                                 classes.front(),
                                 binary ? "takes the labels 0 and 1" : "gives values"));
  }
  if (!binary) return {.data = data, .targets = data.data().targets, .drawn = data.rows()};

  Examples examples{.data = data, .targets = labels_of(data)};
  if (negatives) {
    SequenceRows rows = std::get<SequenceRows>(data.data().inputs);
    rows.append(std::get<SequenceRows>(negatives.data().inputs));
    examples.data = with_rows(data, std::move(rows));
    examples.targets.resize(examples.data.rows(), 0);
  }
  examples.drawn = examples.data.rows();
  require(std::ranges::count(examples.targets, 1.0F) > 0,
          "{}: there is only one class, as every label is 0; shuffles can stand in for negatives, "
          "but not for positives",
          source);
  require(is_sequences(data) || !examples.lacks_negatives(objective),
          "{}: there is only one class, as every label is 1", source);
  return examples;
}

void add_shuffles(Examples& examples, Index copies, std::uint64_t key, ThreadPool& pool) {
  const auto& rows = std::get<SequenceRows>(examples.data.data().inputs);
  examples.partners =
      std::max<Index>(std::min(copies, kMostShuffledBases / std::ssize(rows.bases)), 1);
  examples.data = with_rows(examples.data, with_shuffles(rows, examples.partners, key, pool));
  examples.targets.resize(examples.data.rows(), 0);
}

Examples test_examples(const Dataset& data, const Dataset& negatives, const Objective& objective,
                       const ResolvedSpec& spec, Runtime& runtime) {
  Examples examples = examples_of(data, negatives, objective, runtime);
  if (examples.lacks_negatives(objective)) {
    runtime.note(
        fmt::format("{}: there are only positives, so each is tested against one shuffle of itself",
                    data.data().source));
    add_shuffles(examples, 1, kernels::subkey(spec["seed"].integer(), "test shuffles"),
                 runtime.pool());
  }
  return examples;
}

Dataset read_negatives(const TaskDefinition& task, const ResolvedSpec& spec,
                       const std::string& split, Runtime& runtime) {
  if (!has_negatives_file(spec)) return {};
  return task.read({.paths = paths_of(spec["data.negatives"]), .split = split, .targets = false},
                   spec, runtime);
}

}  // namespace covey::engine
