// Predicting and evaluating with trained networks.
#include "engine/predict/predictor.h"

#include <algorithm>

#include "engine/ops/ops.h"
#include "engine/predict/denoiser.h"
#include "engine/predict/detector.h"
#include "engine/predict/evaluation.h"

namespace covey {

namespace fs = std::filesystem;
using engine::Runtime;

namespace {

engine::Scorer scorer_for(const Predictor::Data& predictor, const Dataset& data, Runtime& runtime) {
  const engine::TaskDefinition& task = engine::definition_of(predictor.model.task);
  const Settings& learned = predictor.checkpoint.task;
  // This also refuses data of another kind.
  const engine::Inputs inputs = task.inputs(data, learned, predictor.spec);
  const double elements =
      inputs.draws_per_row * static_cast<double>(inputs.rows * inputs.row_elements);
  engine::Scorer scorer(runtime, predictor.model, predictor.spec, learned);
  scorer.report_progress(inputs.rows, elements * static_cast<double>(predictor.settings.size()));
  return scorer;
}

Dataset read_files(const Predictor::Data& predictor, const std::vector<fs::path>& paths,
                   bool targets, Runtime& runtime) {
  engine::require(!paths.empty(), "there is no file to read");
  return engine::definition_of(predictor.model.task)
      .read({.paths = paths,
             .split = "test",
             .targets = targets,
             .learned = &predictor.checkpoint.task},
            predictor.spec, runtime);
}

Evaluation evaluate_on(const Predictor::Data& predictor, const Dataset& given, Runtime& runtime) {
  const engine::TaskDefinition& task = engine::definition_of(predictor.model.task);
  const Dataset data = task.adopt(given);
  task.inputs(data, predictor.checkpoint.task, predictor.spec);  // Refuses data of another kind.
  const Dataset negatives = engine::read_negatives(task, predictor.spec, "test", runtime);
  const auto objective = engine::Objective::from(predictor.checkpoint.task);
  runtime.announce_device();
  const engine::Examples examples =
      engine::test_examples(data, negatives, objective, predictor.spec, runtime);
  return predictor.evaluate(examples, scorer_for(predictor, examples.data, runtime));
}

template <class Result>
Result ask_detector(const Predictor::Data& predictor, const Dataset& data, const Context& context,
                    Result (engine::Detector::*ask)() const) {
  Runtime runtime(context);
  runtime.announce_device();
  const engine::TaskDefinition& task = engine::detection_task();
  const Dataset images = task.adopt(data);
  const engine::Inputs inputs = task.inputs(images, predictor.checkpoint.task, predictor.spec);
  const engine::Scorer scorer = scorer_for(predictor, images, runtime);
  return (engine::Detector(scorer, images, inputs, predictor.networks(), predictor.shares()).*
          ask)();
}

}  // namespace

std::vector<engine::Network> Predictor::Data::networks() const {
  std::vector<engine::Network> result(settings.size());
  for (std::size_t i = 0; i < settings.size(); ++i)
    result[i] = {&settings[i], &checkpoint.members[i].tensors};
  return result;
}

std::vector<double> Predictor::Data::shares() const {
  std::vector<double> result(settings.size());
  std::ranges::transform(checkpoint.members, result.begin(), &io::StoredMember::weight);
  return result;
}

Evaluation Predictor::Data::evaluate(const engine::Examples& examples,
                                     const engine::Scorer& scorer) const {
  return {examples.data.rows(), engine::evaluate_blend(scorer, examples, networks(), shares())};
}

Predictor::Predictor(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

Dataset Predictor::read(const std::vector<fs::path>& paths, const Context& context) const {
  Runtime runtime(context);
  return read_files(*data_, paths, false, runtime);
}

std::vector<float> Predictor::predict(const Dataset& data, const Context& context) const {
  if (detects()) return ask_detector(*data_, data, context, &engine::Detector::raw_outputs);
  if (denoises()) {
    std::vector<float> pixels;
    const auto append = [&](std::int64_t /*row*/, const Image& image) {
      pixels.insert(pixels.end(), image.pixels.values.begin(), image.pixels.values.end());
    };
    denoise(data, append, context);
    return pixels;
  }
  Runtime runtime(context);
  runtime.announce_device();
  const Dataset rows = engine::definition_of(data_->model.task).adopt(data);
  return engine::blend(scorer_for(*data_, rows, runtime).predict(rows, data_->networks()),
                       data_->shares());
}

std::vector<float> Predictor::predict(const Array& inputs, const Context& context) const {
  return predict(Dataset::from_arrays(inputs), context);
}

void Predictor::denoise(const Dataset& data, const OnImage& on_image,
                        const Context& context) const {
  engine::require(denoises(), "model {} is no denoiser", data_->model.name);
  Runtime runtime(context);
  runtime.announce_device();
  const Dataset images = engine::denoising_task().adopt(data);
  const engine::Scorer scorer = scorer_for(*data_, images, runtime);
  engine::Denoiser(scorer, data_->networks()).denoise(images, data_->shares(), on_image);
}

std::vector<Detections> Predictor::detect(const Dataset& data, const Context& context) const {
  engine::require(detects(), "model {} is no detector", data_->model.name);
  return ask_detector(*data_, data, context, &engine::Detector::detect);
}

Evaluation Predictor::evaluate(const Dataset& data, const Context& context) const {
  Runtime runtime(context);
  return evaluate_on(*data_, data, runtime);
}

Evaluation Predictor::evaluate(const std::vector<fs::path>& paths, const Context& context) const {
  Runtime runtime(context);
  return evaluate_on(*data_, read_files(*data_, paths, true, runtime), runtime);
}

bool Predictor::denoises() const { return data_->model.task == Task::denoising; }

bool Predictor::detects() const { return data_->model.task == Task::detection; }

std::string Predictor::alphabet() const {
  const engine::ResolvedSpec& spec = data_->spec;
  const bool chose_sequences = spec.has("data.kind") && spec["data.kind"] == Value("sequences");
  if (data_->model.task != Task::sequences && !chose_sequences) return "";
  return spec["data.alphabet"] == Value("rna") ? "ACGU" : "ACGT";
}

std::vector<std::string> Predictor::classes() const {
  return engine::Objective::from(data_->checkpoint.task).classes();
}

bool Predictor::classifies() const {
  return engine::Objective::from(data_->checkpoint.task).classifies();
}

std::vector<std::string> Predictor::members() const {
  std::vector<std::string> ids(data_->checkpoint.members.size());
  std::ranges::transform(data_->checkpoint.members, ids.begin(), &io::StoredMember::id);
  return ids;
}

Weights Predictor::weights(std::string_view member) const {
  const auto& stored = data_->checkpoint.members;
  if (member.empty()) {
    engine::require(stored.size() == 1, "the ensemble has {} members; name one, such as {}",
                    stored.size(), stored.front().id);
    return stored.front().tensors;
  }
  const auto found = std::ranges::find(stored, member, &io::StoredMember::id);
  engine::require(found != stored.end(), "there is no member \"{}\"; the first is {}", member,
                  stored.front().id);
  return found->tensors;
}

}  // namespace covey
