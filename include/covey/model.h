// A model: everything that the engine needs to know about one family of networks.
#pragma once

#include <covey/scope.h>
#include <covey/spec.h>
#include <covey/tensor.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace covey {

/// What a model learns from. All but denoising and detection classify rows or regress on values.
enum class Task {
  arrays,     ///< Rows of numbers, from memory or a table. The input is [batch, ...].
  sequences,  ///< DNA or RNA. The input is [batch, positions, 4], one-hot, with 0.25 each for N.
  images,     ///< The input is [batch, height, width, channels], normalised and augmented.
  denoising,  ///< From noisy images of any size, with white at 1, to clean ones of the same shape.
  any,        ///< Arrays, sequences or images, as the training data decides.
  detection,  ///< From images, as above, to the boxes round their objects; see nn::boxes.
};

/// Named tensors in PyTorch's layouts: [out, in] for dense, [out, in, kernel...] for a convolution.
using Weights = std::map<std::string, Array, std::less<>>;

/// A network that was trained elsewhere.
struct Imported {
  Settings settings{};  ///< The keys that decide its structure.
  Weights weights{};
};

/// The network that a model is built on, whose pretrained weights it should start from.
struct Backbone {
  std::string name{};                 ///< Empty if there is none.
  std::vector<std::string> unused{};  ///< Its scopes that the model leaves out.
  std::string added{};                ///< The scope of the model's own layers, which start fresh.
  std::string source{};               ///< Where to get weights, for the warning if none are given.
};

/// Its functions are called again at each prediction, also by several threads at once. What they
/// refer to must outlive every Predictor and Pack that is made from the model.
struct Model {
  std::string name{};
  std::string summary{};  ///< One line.
  Task task = Task::arrays;
  std::vector<Key> keys{};  ///< Its own keys, each under "model.".
  std::string preset{};     ///< A spec in TOML, which the user's spec overrides.

  /// Records one member's network: from the task's input to [batch, scope.outputs()] raw outputs. A
  /// classifier may instead give [batch, votes, classes]: each vote is trained by itself, and their
  /// probabilities are averaged.
  std::function<Tensor(Scope, Tensor)> forward{};

  /// Optional: what is minimised and reported as "loss", in place of the task's own. The result's
  /// mean is taken, and must be a mean over the rows. `output` and `target` are [batch], or [batch,
  /// n] for n classes or targets; a class is given by its number, and values are not standardised.
  /// Trials are compared by it, so unless scope.training() it cannot read a key that varies.
  std::function<Tensor(Scope, Tensor output, Tensor target)> loss{};

  /// Optional: reads the files of the model's original authors.
  std::function<Imported(const std::filesystem::path&)> read_foreign{};

  /// Optional: what weights from a safetensors file tell of the network that they are of, as the
  /// values of keys such as model.depth, data.channels and data.mean. It leaves out what it cannot
  /// tell, and what the user sets comes first.
  std::function<Settings(const Weights&)> settings_of{};

  Backbone backbone{};
};

/// The model of that name. Throws InputError, naming the known ones, if there is none.
const Model& find_model(const std::vector<Model>& models, std::string_view name);
/// A list that is about to end gives a copy.
inline Model find_model(std::vector<Model>&& models, std::string_view name) {
  return find_model(models, name);
}

/// The model's preset as a commented spec that lists every key.
std::string describe_preset(const Model& model);

}  // namespace covey
