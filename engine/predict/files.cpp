// Predictors from and to files: loading, importing, saving and inspecting.
#include <covey/version.h>

#include <algorithm>

#include "engine/ops/ops.h"
#include "engine/predict/predictor.h"
#include "engine/predict/program.h"
#include "engine/spec/keys.h"
#include "io/run_folder.h"

namespace covey {

namespace fs = std::filesystem;

namespace engine {
namespace {

void check_overrides(const Spec& overrides) {
  for (const auto& [key, entry] : overrides.data().entries) {
    require(!entry.sampler, "{}{} is a sampler, but a trained model takes one value",
            place_prefix(entry), key);
    const bool of_training = key.starts_with("optimizer.") || key.starts_with("train.") ||
                             key.starts_with("sweep.") || key == "data.train" ||
                             key == "data.valid" || key == "data.test" || key == "model.weights";
    require(!of_training, "{}{} has no effect on a model that is already trained",
            place_prefix(entry), key);
  }
}

Inputs example_inputs(const Model& model, const Settings& learned, const ResolvedSpec& spec) {
  const TaskDefinition& task = definition_of(model.task);
  return task.inputs(task.example(learned, spec), learned, spec);
}

/// How many times larger a tensor of the weights is along an axis than the model's; at least 1.
Index times_larger(const NamedShapes::value_type& own, const Weights& weights, std::size_t axis) {
  const auto& [name, shape] = own;
  const auto found = weights.find(name);
  if (found == weights.end() || axis >= std::min(shape.size(), found->second.shape.size()))
    return 1;
  return std::max<Index>(found->second.shape[axis] / shape[axis], 1);
}

/// What training would have learned from data, as far as the weights' shapes tell it.
Settings learn_from_shapes(const Model& model, const Weights& weights, ResolvedSpec& spec) {
  const TaskDefinition& task = definition_of(model.task);
  ResolvedSpec guess = spec;
  const Inputs guessed = example_inputs(model, task.assume(guess, 1), guess);
  const NamedShapes shapes = shapes_of(model, guess.settings({}), guessed, 1);
  Settings learned =
      task.assume(spec, shapes.empty() ? 1 : times_larger(shapes.front(), weights, 1));

  const std::vector<std::string> head = head_of(model, guess.settings({}), guessed);
  const auto last = std::ranges::find_first_of(shapes, head, {}, &NamedShapes::value_type::first);
  Index outputs = last == shapes.end() ? fixed_outputs_of(model, guess.settings({}), guessed)
                                       : times_larger(*last, weights, 0);
  if (model.task == Task::detection && last != shapes.end() && weights.contains(last->first)) {
    // Each anchor has a box and an objectness beside the classes.
    constexpr Index kOthers = kernels::PredictionField::classes;
    const Shape& theirs = weights.at(last->first).shape;
    const Index anchors = std::max<Index>(last->second.front() / (kOthers + 1), 1);
    outputs = theirs.empty() ? 1 : std::max<Index>(theirs.front() / anchors - kOthers, 1);
  }
  std::vector<std::string> classes(outputs);
  for (std::size_t i = 0; i < classes.size(); ++i) classes[i] = std::to_string(i);
  if (model.task == Task::denoising) {
    Objective::denoising().store(learned);
  } else if (model.task == Task::detection) {
    Objective::detection(classes).store(learned);
  } else if (spec["data.objective"].text() == "regress") {
    Objective::unscaled_regression(outputs).store(learned);
  } else {
    (classes.size() > 1 ? Objective::of_classes(classes) : Objective::classification())
        .store(learned);
  }
  return learned;
}

/// For weights that do not say what they are.
io::Checkpoint describe(const Model& model, const GivenWeights& given, const Spec& overrides) {
  io::SpecEntries entries = preset_of(model);
  std::erase_if(entries, [](const auto& each) {
    return each.second.sampler ||
           !(each.first.starts_with("model.") || each.first.starts_with("data."));
  });
  for (const auto& [key, value] : given.settings) entries[key] = {.value = value};
  ResolvedSpec spec(model, definition_of(model.task).keys(), entries, overrides.data().entries);
  Settings learned = learn_from_shapes(model, given.weights, spec);
  return {.model = model.name,
          .spec = spec.text(),
          .task = std::move(learned),
          .members = {{.id = "imported"}}};
}

/// Adds the file's name to any refusal.
template <class Action>
auto about(const fs::path& file, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw InputError(file.string() + ": " + error.what());
  }
}

}  // namespace

std::shared_ptr<const Predictor::Data> make_predictor(const Model& model, io::Checkpoint checkpoint,
                                                      const Spec& overrides) {
  check_overrides(overrides);
  io::SpecEntries stored = io::parse_spec(checkpoint.spec, "its spec", "/");
  // These speak of the training data or of the machine that trained, and of no other.
  for (const char* key : {"data.negatives", "data.targets", "data.skip_unreadable", "data.cache",
                          "data.cache_gb", "data.cache_check", "data.header", "data.decimal"})
    stored.erase(key);
  ResolvedSpec spec(model, definition_of(model.task).keys(), stored, overrides.data().entries);
  if (!overrides.data().entries.empty()) checkpoint.spec = spec.text();

  const Objective objective = Objective::from(checkpoint.task);
  require((objective.kind() == Objective::Kind::denoising) == (model.task == Task::denoising) &&
              objective.detects() == (model.task == Task::detection),
          "it was trained to {}, which model {} cannot", objective.description(), model.name);
  if (spec.is_given("data.objective") &&
      spec["data.objective"].text() == (objective.classifies() ? "regress" : "classify")) {
    spec.refuse("data.objective", "the model was trained with the other data.objective");
  }
  const Inputs inputs = example_inputs(model, checkpoint.task, spec);
  std::vector<Settings> settings;
  for (const io::StoredMember& member : checkpoint.members) {
    settings.push_back(spec.settings(member.settings));
    check_weights(shapes_of(model, settings.back(), inputs, objective.outputs()), member.tensors);
    require(!objective.detects() || !member.tensors.contains(kAnchors) ||
                std::ranges::min(member.tensors.at(kAnchors).values) > 0,
            "an anchor has no area");
  }
  return std::make_shared<Predictor::Data>(
      Predictor::Data{model, std::move(checkpoint), std::move(spec), std::move(settings)});
}

}  // namespace engine

std::string_view version() { return COVEY_VERSION; }

Predictor Predictor::load(const fs::path& path, const std::vector<Model>& models,
                          const LoadOptions& options) {
  const fs::path file = io::model_file(path, options.member);
  io::Checkpoint checkpoint = io::read_checkpoint(file, options.member);
  if (!options.member.empty()) {
    checkpoint.kind = io::CheckpointKind::model;
    checkpoint.members.front().weight = 1;
  }
  return engine::about(file, [&] {
    engine::require(checkpoint.kind != io::CheckpointKind::members,
                    "it holds the {} members of a run; name one with --member, such as {}",
                    checkpoint.members.size(), checkpoint.members.front().id);
    const Model& model = find_model(models, checkpoint.model);
    return Predictor(engine::make_predictor(model, std::move(checkpoint), options.overrides));
  });
}

Predictor Predictor::import_from(const fs::path& file, const Model& model, const Spec& overrides) {
  engine::check_overrides(overrides);
  engine::GivenWeights given = engine::read_given_weights(file, model);
  return engine::about(file, [&] {
    const bool is_own = given.origin && given.origin->model == model.name;
    io::Checkpoint checkpoint = is_own ? *given.origin : engine::describe(model, given, overrides);
    checkpoint.kind = io::CheckpointKind::model;
    checkpoint.written_by = version();
    checkpoint.members.front().tensors = std::move(given.weights);
    return Predictor(
        engine::make_predictor(model, std::move(checkpoint), is_own ? overrides : Spec()));
  });
}

FileInfo inspect(const fs::path& path) {
  const fs::path file = io::model_file(path);
  const io::Checkpoint checkpoint = io::read_checkpoint(file);
  FileInfo result{.file = file,
                  .format = checkpoint.format,
                  .written_by = checkpoint.written_by,
                  .kind = std::string(io::to_string(checkpoint.kind)),
                  .model = checkpoint.model,
                  .run = checkpoint.run,
                  .spec = checkpoint.spec,
                  .task = checkpoint.task};
  for (const io::StoredMember& stored : checkpoint.members) {
    auto& member = result.members.emplace_back(
        FileInfo::Member{stored.id, stored.step, stored.weight, stored.settings});
    for (const auto& [name, array] : stored.tensors) member.tensors[name] = array.shape;
  }
  return result;
}

}  // namespace covey
