// Trains 1,000 small regressors on arrays in memory, 250 settings by 4 folds, and uses the best.
#include <covey/covey.h>

#include <cmath>
#include <exception>
#include <iostream>
#include <vector>

namespace {

covey::Tensor mlp(const covey::Scope& scope, covey::Tensor x) {
  x = covey::relu(covey::nn::dense(scope / "hidden", x, 16));
  return covey::nn::dense(scope / "out", x, 1);
}

float truth(float x) { return 20 + 10 * std::sin(3 * x); }

void tune_and_predict() {
  constexpr int kRows = 200;
  covey::Array x{.shape = {kRows, 1}};
  std::vector<float> y;
  for (int row = 0; row < kRows; ++row) {
    x.values.push_back(2 * static_cast<float>(row) / kRows - 1);
    y.push_back(truth(x.values.back()));
  }

  const covey::Spec spec = covey::Spec::parse(R"(
    optimizer.lr = { log_uniform = [1e-3, 3e-1] }
    optimizer.weight_decay = { log_uniform = [1e-6, 1e-2] }
    optimizer.schedule = "cosine"
    train = { batch = 16, steps = 150 }
    sweep = { trials = 250, folds = 4 }
  )");
  const auto show = [](const covey::Message& message) { std::cerr << message.text << '\n'; };
  const covey::Run run =
      covey::train({.name = "mlp", .forward = mlp}, covey::Dataset::from_arrays(x, y), spec,
                   {.context = {.on_message = show}});

  const covey::TrialResult& winner = run.summary().trials.front();
  std::cout << "Of " << run.summary().members.size() << " networks, those of " << winner.id
            << " won with a validation loss of " << winner.mean << '\n';
  for (const auto& [key, value] : winner.settings)
    std::cout << "  " << key << " = " << to_string(value) << '\n';
  std::cout << "f(0.25) is " << truth(0.25F) << ", and the model says "
            << run.best().predict(covey::Array{{1, 1}, {0.25F}}).front() << '\n';
}

}  // namespace

int main() {
  try {
    tune_and_predict();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
