// Finds a model's task; and what the public API says about a model.
#include "engine/tasks/task.h"

#include <covey/error.h>
#include <fmt/format.h>

#include "io/suggest.h"

namespace covey {
namespace engine {

const TaskDefinition& definition_of(Task task) {
  switch (task) {
    case Task::arrays:
      return array_task();
    case Task::sequences:
      return sequence_task();
    case Task::images:
      return image_task();
    case Task::denoising:
      return denoising_task();
    case Task::any:
      return any_task();
    case Task::detection:
      return detection_task();
  }
  throw InputError("the model's task is none that covey knows");
}

std::vector<std::filesystem::path> paths_of(const Value& value) {
  if (value.empty()) return {};
  if (value.is_text()) return {std::filesystem::path(value.text())};
  std::vector<std::filesystem::path> paths;
  for (const Value& each : value.list()) paths.emplace_back(each.text());
  return paths;
}

}  // namespace engine

const Model& find_model(const std::vector<Model>& models, std::string_view name) {
  std::vector<std::string> known;
  for (const Model& model : models) {
    if (model.name == name) return model;
    known.push_back(model.name);
  }
  throw InputError(fmt::format("unknown model \"{}\" (this program has {}){}", name,
                               fmt::join(known, ", "), io::did_you_mean(name, known)));
}

std::string describe_preset(const Model& model) {
  const engine::ResolvedSpec spec(model, engine::definition_of(model.task).keys(),
                                  engine::preset_of(model), {});
  return fmt::format("# {}{}{}\n\n{}", model.name, model.summary.empty() ? "" : ": ", model.summary,
                     spec.text(true));
}

}  // namespace covey
