// Reading weights in any format, and writing safetensors.
#include "engine/tasks/given_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/ops/ops.h"
#include "io/run_folder.h"
#include "io/safetensors.h"

namespace covey::engine {
namespace {

namespace fs = std::filesystem;

io::SpecEntries as_entries(const Settings& settings) {
  io::SpecEntries entries;
  for (const auto& [key, value] : settings) entries[key] = {.value = value};
  return entries;
}

std::optional<io::Checkpoint> origin_in(const io::Safetensors& content, const fs::path& file) {
  const auto text = [&](const char* key) {
    const auto found = content.metadata.find(key);
    return found == content.metadata.end() ? "" : found->second;
  };
  if (text("covey.spec").empty()) return std::nullopt;
  io::Checkpoint origin{.model = text("covey.model"),
                        .run = text("covey.run"),
                        .spec = text("covey.spec"),
                        .members = {{.id = "imported"}}};
  for (const auto& [key, entry] :
       io::parse_spec(text("covey.task"), file.string() + ": covey.task", "/"))
    origin.task[key] = entry.value;
  return origin;
}

/// A network expects its inputs as it was trained on them, and its own model knows its structure.
void add_stored_settings(const io::Checkpoint& origin, const Model& model, Settings& settings) {
  io::SpecEntries stored = io::parse_spec(origin.spec, "its spec", "/");
  for (const auto& [key, value] : origin.members.front().settings) stored[key] = {.value = value};
  for (const auto& [key, entry] : stored) {
    const bool of_inputs = key == "data.channels" || key == "data.mean" || key == "data.std";
    const bool of_model =
        origin.model == model.name && std::ranges::count(model.keys, key, &Key::name) > 0;
    if ((of_inputs || of_model) && !entry.sampler && entry.value != Value("auto"))
      settings[key] = entry.value;
  }
}

/// PyTorch's DataParallel and torch.compile put these before every name.
void strip_wrappers(Weights& weights) {
  for (const std::string_view prefix : {"_orig_mod.", "module."}) {
    if (!std::ranges::all_of(weights,
                             [&](const auto& each) { return each.first.starts_with(prefix); }))
      continue;
    for (auto& [name, array] : std::exchange(weights, {}))
      weights[name.substr(prefix.size())] = std::move(array);
  }
}

}  // namespace

GivenWeights read_given_weights(const fs::path& path, const Model& model) {
  GivenWeights given{.file = io::model_file(path)};
  if (given.file != path) given.file = path / io::kBestFile;
  if (io::is_checkpoint(given.file)) {
    io::Checkpoint& origin = given.origin.emplace(io::read_checkpoint(given.file));
    require(origin.members.size() == 1,
            "{} holds {} networks; take one out with `covey export --member`", given.file.string(),
            origin.members.size());
    given.weights = std::exchange(origin.members.front().tensors, {});
  } else if (model.read_foreign && !io::is_safetensors(given.file)) {
    auto [settings, weights] = model.read_foreign(given.file);
    return {given.file, std::move(weights), std::move(settings)};
  } else {
    io::Safetensors content = io::read_safetensors(given.file);
    given.origin = origin_in(content, given.file);
    given.weights = std::move(content.tensors);
    if (!given.origin) strip_wrappers(given.weights);
  }
  for (const std::string& scope : model.backbone.unused) {
    if (std::erase_if(given.weights,
                      [&](const auto& each) { return is_under(each.first, scope); }) > 0)
      given.left_out.push_back(scope);
  }
  if (model.settings_of) given.settings = model.settings_of(given.weights);
  if (given.origin) add_stored_settings(*given.origin, model, given.settings);
  return given;
}

void take_settings(const GivenWeights& given, ResolvedSpec& spec, const Runtime& runtime) {
  std::vector<std::string> taken;
  for (const auto& [key, value] : given.settings) {
    // Weights serve images of any size, and the data's own is best.
    if (!spec.has(key) || spec.is_given(key) || key == "data.size" || spec[key] == value) continue;
    // With other channels the first layer will not fit, which is the clearer error.
    if (value.is_list() && key.starts_with("data.") &&
        spec["data.channels"] != Value(value.list().size()))
      continue;
    spec.settle(key, value);
    taken.push_back(fmt::format("{} = {}", key, to_string(value)));
  }
  if (taken.empty()) return;
  runtime.note(fmt::format("from {}: {}", given.file.filename().string(), fmt::join(taken, ", ")));
}

bool is_under(std::string_view name, const std::string& scope) {
  return name.starts_with(scope + ".");
}

void drop_foreign_anchors(GivenWeights& given, const std::vector<std::string>& classes) {
  if (!given.origin) return;
  const auto theirs = given.origin->task.find("classes");
  if (theirs == given.origin->task.end() ||
      theirs->second != Value(Value::List(classes.begin(), classes.end())))
    given.weights.erase(kAnchors);
}

std::string describe_misfit(const GivenWeights& given, const Model& model,
                            const Settings& settings) {
  std::vector<std::string> theirs;
  std::vector<std::string> ours;
  for (const auto& [key, value] : given.settings) {
    const auto own = settings.find(key);
    if (!key.starts_with("model.") && key != "data.channels") continue;
    if (own == settings.end() || own->second == value || own->second == Value("auto")) continue;
    theirs.push_back(fmt::format("{} {}", key.substr(key.find('.') + 1), to_string(value)));
    ours.push_back(fmt::format("{} is {}", key, to_string(own->second)));
  }
  const std::string name = given.origin             ? given.origin->model
                           : given.left_out.empty() ? model.name
                                                    : model.backbone.name;
  if (name != model.name && name != model.backbone.name) ours = {"the model is " + model.name};
  if (ours.empty()) return fmt::format("{} does not fit this {}", given.file.string(), model.name);
  return fmt::format(
      "{} holds {}{}{}, but {}", given.file.string(), name,
      theirs.empty() ? "" : fmt::format(" ({})", fmt::join(theirs, ", ")),
      given.origin && !given.origin->run.empty() ? " from run " + given.origin->run : "",
      fmt::join(ours, " and "));
}

void export_safetensors(const fs::path& file, const io::Checkpoint& checkpoint,
                        const ResolvedSpec& spec) {
  require(checkpoint.members.size() == 1,
          "{}: a safetensors file holds one network, but this is an ensemble of {}; name one with "
          "--member, such as {}, or export best.covey",
          file.string(), checkpoint.members.size(), checkpoint.members.front().id);
  const io::StoredMember& member = checkpoint.members.front();
  ResolvedSpec own = spec;
  for (const auto& [key, value] : member.settings) own.settle(key, value);
  io::write_safetensors(
      file, {.tensors = member.tensors,
             .metadata = {{"format", "pt"},
                          {"covey.model", checkpoint.model},
                          {"covey.run", checkpoint.run},
                          {"covey.spec", own.text()},
                          {"covey.task", io::format_spec(as_entries(checkpoint.task))}}});
}

}  // namespace covey::engine
