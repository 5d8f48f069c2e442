// Weights from a file, to start training from or to import, and what the file says of them.
#pragma once

#include <covey/model.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/plan/runtime.h"
#include "engine/spec/resolved_spec.h"
#include "io/checkpoint.h"

namespace covey::engine {

struct GivenWeights {
  std::filesystem::path file{};
  Weights weights{};
  /// What they imply: the keys that decide the structure, and how inputs were normalised.
  Settings settings{};
  /// If covey wrote the file: all that it says of itself, with one member that has no tensors.
  std::optional<io::Checkpoint> origin{};
  /// The scopes of the model's backbone that the file has and the model does not use.
  std::vector<std::string> left_out{};
};

/// From a .covey file, a run folder's best.covey, a safetensors file, or the model's foreign
/// format.
GivenWeights read_given_weights(const std::filesystem::path& path, const Model& model);

/// Settles those of the implied keys that the user did not set, and says which.
void take_settings(const GivenWeights& given, ResolvedSpec& spec, const Runtime& runtime);

/// Whether a tensor's name lies in that scope.
bool is_under(std::string_view name, const std::string& scope);

/// Anchors belong with the classes that they were estimated for, so other classes get new ones.
void drop_foreign_anchors(GivenWeights& given, const std::vector<std::string>& classes);

/// The first line of a refusal, such as "best.covey holds resnet (model.depth 34) from run 9f3c,
/// but model.depth is 18".
std::string describe_misfit(const GivenWeights& given, const Model& model,
                            const Settings& settings);

/// One network as a safetensors file, whose metadata lets covey read it back whole.
void export_safetensors(const std::filesystem::path& file, const io::Checkpoint& checkpoint,
                        const ResolvedSpec& spec);

}  // namespace covey::engine
