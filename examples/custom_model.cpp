// A model and a loss of your own, as a program with all of covey's commands:
//
//   custom_model train --train table.csv --out runs/first
//   custom_model predict runs/first new-rows.csv
#include <covey/cli.h>
#include <covey/covey.h>

namespace {

using covey::Scope;
using covey::Tensor;

// One member's network, on [batch, columns]. The engine runs all trials of it at once.
Tensor network(const Scope& scope, Tensor x) {
  x = relu(covey::nn::dense(scope / "hidden", x, scope.setting("model.width").integer()));
  x = covey::nn::dropout(scope / "dropout", x, scope.setting("model.dropout").real());
  return covey::nn::dense(scope / "out", x, scope.outputs());
}

// Squared up to an error of model.delta and linear beyond, so that outliers count for little.
Tensor huber_loss(const Scope& scope, Tensor output, Tensor target) {
  const Tensor error = output - target;
  const Tensor excess = relu(maximum(error, -error) - scope.setting("model.delta").real());
  return 0.5 * (error * error - excess * excess);
}

constexpr const char* kPreset = R"(
model.width = { grid = [16, 64] }
data.objective = "regress"
optimizer.lr = { log_uniform = [3e-3, 1e-1] }
optimizer.schedule = "cosine"
train.steps = 500
sweep.trials = 8
)";

}  // namespace

int main(int argc, char** argv) {
  using Type = covey::Key::Type;
  const covey::Model model{
      .name = "robust",
      .summary = "a regressor for tables that have outliers",
      .task = covey::Task::arrays,
      .keys = {{.name = "model.width", .type = Type::integer, .fallback = 32, .min = 1},
               {.name = "model.dropout", .fallback = 0.0, .min = 0, .below = 1},
               {.name = "model.delta", .fallback = 1.0, .min = 1e-6, .help = "Of the Huber loss"}},
      .preset = kPreset,
      .forward = network,
      .loss = huber_loss};
  return covey::cli::run(argc, argv, model);
}
