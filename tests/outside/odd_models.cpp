// For bench/peers/check_onnx.py: covey with three more models, which use ops in the ways that no
// built-in one does, and one more command:
//
//   odd-models outputs MODEL INPUT OUTPUT SHAPE [KEY=VALUE]...
//
// It writes Predictor::predict of a file of floats, whose SHAPE is a TOML list, as another.
#include <covey/cli.h>
#include <covey/covey.h>
#include <covey/models.h>

#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace covey {
namespace {

/// From [batch, 12].
Tensor odd_arrays(const Scope& scope, Tensor x) {
  const std::int64_t batch = x.size(0);
  x = nn::dense(scope / "each", reshape(x, {batch, 3, 4}), 6);
  x = nn::batch_norm(scope / "norm", nn::dense(scope / "groups", x, {.units = 4, .groups = 2}));
  x = transpose(x, 1) * scope.parameter("gain", {4, 3}, {Init::normal(1)});
  x = join({-x, leaky_relu(x, 0.2), 1 / (sigmoid(x) + 0.5)});
  x = nn::dense(scope / "merged", reshape(x, {batch * 4, 9}), {.units = 2, .bias = false});
  x = reshape(x, {batch, 8});
  return nn::dense(scope / "out", maximum(x, 0.5 - x), scope.outputs());
}

Tensor odd_sequences(const Scope& scope, Tensor x) {
  const nn::Conv1d wide{.channels = 4, .kernel = 3, .stride = 2, .padding = 2, .fill = 0.5F};
  x = join({nn::conv1d(scope / "given", x, wide),
            nn::conv1d(scope / "other", reverse_complement(x), wide)});
  x = x + scope.parameter("shift", {8}, {Init::normal(1)});
  x = nn::conv1d(scope / "spaced", mean_pool(x, {.kernel = 3, .stride = 1}),
                 {.channels = 4, .kernel = 2, .dilation = 2, .groups = 2, .bias = false});
  x = reverse_complement(max_pool(2 * x));
  x = transpose(reshape(x, {x.size(0), x.size(1), 2, 2}), 2);
  x = relu(nn::dense(scope / "each", reshape(x, {x.size(0), x.size(1), 4}), 8));
  return nn::dense(scope / "out", join({mean_over_positions(x), max_over_positions(x)}),
                   scope.outputs());
}

/// Every pixel that is left votes.
Tensor odd_images(const Scope& scope, Tensor x) {
  const std::int64_t batch = x.size(0);
  x = nn::conv2d(scope / "uneven", x,
                 {.channels = 4, .kernel = {2, 3}, .stride = {1, 2}, .dilation = {2, 1}});
  const Pool windows{.kernel = {3, 2}, .stride = {2, 1}, .padding = 1};
  x = join({mean_pool(x, windows), max_pool(x, windows)});
  x = transpose(nn::dense(scope / "groups", x, {.units = 6, .groups = 2}), 1);
  x = nn::conv1d(scope / "lines", reshape(x, {-1, x.size(2), 6}), {.channels = 5, .kernel = 2});
  return nn::dense(scope / "out", reshape(x, {batch, -1, 5}), scope.outputs());
}

std::vector<Model> with_odd_models() {
  std::vector<Model> all = models::all();
  all.push_back({.name = "odd-arrays", .task = Task::arrays, .forward = odd_arrays});
  all.push_back({.name = "odd-sequences", .task = Task::sequences, .forward = odd_sequences});
  all.push_back({.name = "odd-images", .task = Task::images, .forward = odd_images});
  return all;
}

bool write_outputs(std::span<char*> words) {
  LoadOptions options;
  for (const char* assignment : words.subspan(4)) options.overrides.assign(assignment);
  const Value sizes = Spec::parse(std::string("shape = ") + words[3]).get("shape");
  Array inputs;
  for (const Value& size : sizes.list()) inputs.shape.push_back(size.integer());
  inputs.values.resize(element_count(inputs.shape));
  std::ifstream in(words[1], std::ios::binary);
  in.read(reinterpret_cast<char*>(inputs.values.data()), inputs.values.size() * sizeof(float));

  const std::vector<float> outputs =
      Predictor::load(words[0], with_odd_models(), options).predict(inputs, {.device = "cpu"});
  std::ofstream out(words[2], std::ios::binary);
  out.write(reinterpret_cast<const char*>(outputs.data()), outputs.size() * sizeof(float));
  return in.good() && out.flush().good();
}

}  // namespace
}  // namespace covey

int main(int argc, char** argv) try {
  if (argc < 6 || std::string_view(argv[1]) != "outputs")
    return covey::cli::run(argc, argv, covey::with_odd_models());
  return covey::write_outputs(std::span(argv, argc).subspan(2)) ? 0 : 1;
} catch (const covey::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
