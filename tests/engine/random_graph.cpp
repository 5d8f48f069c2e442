// Draws networks that hold each fusion's pattern, and what is nearly that pattern but must be left
// alone. Every draw is a statement of its own, since compilers order arguments differently.
#include "random_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "engine/plan/fusion.h"
#include "kernels/random.h"

namespace covey::engine {
namespace {

/// One axis of a window.
struct DrawnAxis {
  Index kernel = 1;
  Index stride = 1;
  Index padding = 0;
  Index dilation = 1;

  std::string text() const {
    return fmt::format("(kernel {}, stride {}, padding {}, dilation {})", kernel, stride, padding,
                       dilation);
  }
};

class GraphDrawer {
 public:
  GraphDrawer(Rig& rig, std::uint64_t seed) : rig_(&rig), random_(seed) {}

  RandomGraph record(bool fused) && {
    rows_ = between(3, 6);
    const Index kind = between(0, 5);
    Tensor x = kind < 3 ? images() : kind == 3 ? signals() : kind == 4 ? scans() : sequences();
    for (Index blocks = between(0, 2); blocks > 0; --blocks) x = block(x);
    x = note("dense", nn::dense(scope(), x, between(2, 4)));
    if (fused) x = fuse(x);
    rig_->finish(x, loss(x));
    update();
    return std::move(result_);
  }

 private:
  Index between(Index least, Index most) {
    return least + random_.below(static_cast<std::uint32_t>(most - least + 1));
  }
  bool chance(Index percent) { return between(1, 100) <= percent; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  Scope scope() { return rig_->scope(fmt::format("layer{}", layers_++)); }

  Tensor note(std::string_view what, Tensor y) {
    result_.text += fmt::format("  {} -> {}\n", what, to_string(y.shape()));
    count_terms(std::max(element_count(y.shape()) / y.size(-1), y.size(-1)));
    return y;
  }
  void count_terms(Index terms) { result_.longest_sum = std::max(result_.longest_sum, terms); }

  /// Mostly few; at times just past a vector of 8 or 16.
  Index channels() { return chance(20) ? one_of<Index>({8, 9, 17}) : between(1, 6); }

  Index groups_of(Index inputs) {
    const Index groups = chance(20) ? inputs : between(1, 3);
    return inputs % groups == 0 ? groups : 1;
  }

  std::vector<std::int32_t> lengths() {
    std::vector<std::int32_t> all(rows_);
    for (std::int32_t& length : all) length = static_cast<std::int32_t>(between(1, 24));
    all[between(0, rows_ - 1)] = static_cast<std::int32_t>(between(8, 24));
    result_.text += "  lengths";
    for (const std::int32_t length : all) result_.text += fmt::format(" {}", length);
    result_.text += '\n';
    return all;
  }

  Tensor images() {
    return trunk(note("input", rig_->input({rows_, between(2, 8), between(2, 9), channels()})));
  }

  Tensor signals() {
    if (chance(50)) return trunk(note("input", rig_->input({rows_, between(3, 24), channels()})));
    const std::vector<std::int32_t> all = lengths();
    return trunk(note("input", rig_->ragged({rows_, std::ranges::max(all), channels()}, all)));
  }

  Tensor sequences() {
    return chance(50) ? scans() : trunk(note("one-hot", rig_->sequences(lengths())));
  }

  /// DeepBind's first layer, on one strand or on both with the same weights.
  Tensor scans() {
    const Tensor bases = note("one-hot", rig_->sequences(lengths()));
    const Scope motifs = scope();
    nn::Conv1d options{.channels = channels(), .kernel = between(1, 8)};
    options.padding = between(0, options.kernel - (chance(90) ? 1 : 0));
    options.fill = one_of({0.0F, 0.25F, 0.25F, 0.25F, 0.25F, 0.5F});
    options.stride = chance(90) ? 1 : 2;
    options.bias = chance(80);
    const bool has_relu = chance(70);
    const auto scan = [&](bool reverse) {
      const Tensor y = nn::conv1d(motifs, reverse ? reverse_complement(bases) : bases, options);
      count_terms(std::max(y.size(0) * y.size(1), 4 * options.kernel));
      return note(fmt::format("scan {}, fill {}, bias {}, relu {}, reverse {}",
                              DrawnAxis{options.kernel, options.stride, options.padding}.text(),
                              options.fill, options.bias, has_relu, reverse),
                  max_over_positions(has_relu ? relu(y) : y));
    };
    if (chance(50)) return scan(chance(50));
    const Tensor forward = scan(false);
    return note("maximum", maximum(forward, scan(true)));
  }

  Tensor trunk(Tensor x) {
    for (Index blocks = between(1, 3); blocks > 0; --blocks) x = block(x);
    if (!info(x).ragged && chance(40)) return note("flatten", flatten(x));
    return chance(50) ? note("max_over_positions", max_over_positions(x))
                      : note("mean_over_positions", mean_over_positions(x));
  }

  Tensor block(Tensor x) {
    // A convolution gives ragged rows new lengths, which need not be those of its input.
    const bool is_residual = !info(x).ragged && chance(35);
    Tensor y = linear(x, is_residual);
    if (chance(20)) y = activation(y);
    if (chance(y.shape().size() > 2 ? 70 : 30)) y = norm(y);
    if (chance(10)) y = note("times its own relu", y * relu(y));
    if (is_residual) {
      if (chance(20)) y = activation(y);
      const Tensor other = chance(30) ? norm(linear(x, true)) : x;
      y = chance(50) ? note("branch + shortcut", y + other) : note("shortcut + branch", other + y);
    }
    if (chance(25)) y = pool(y);
    if (chance(75)) y = activation(y);
    if (chance(25)) y = pool(y);
    return chance(20) ? note("dropout 0.25", nn::dropout(scope(), y, 0.25)) : y;
  }

  DrawnAxis conv_axis(Index size, bool keeps_size) {
    DrawnAxis axis{.kernel = keeps_size ? one_of<Index>({1, 3}) : between(1, 4),
                   .dilation = chance(20) ? 2 : 1};
    const Index span = (axis.kernel - 1) * axis.dilation + 1;
    axis.stride = keeps_size ? 1 : one_of<Index>({1, 1, 2, 3});
    axis.padding = keeps_size ? span / 2 : std::max(between(0, 2), (span - size + 1) / 2);
    return axis;
  }

  Tensor linear(Tensor x, bool keeps_shape) {
    const Index inputs = x.size(-1);
    const Index groups = groups_of(inputs);
    const Index outputs = keeps_shape ? inputs : kernels::round_up(channels(), groups);
    const bool bias = chance(70);
    const std::string rest = fmt::format("groups {}, bias {}", groups, bias);
    if (x.shape().size() == 2) {
      return note("dense, " + rest,
                  nn::dense(scope(), x, {.units = outputs, .groups = groups, .bias = bias}));
    }
    const DrawnAxis across = conv_axis(x.size(-2), keeps_shape);
    const DrawnAxis down = x.shape().size() == 4 ? conv_axis(x.size(1), keeps_shape) : DrawnAxis{};
    count_terms(down.kernel * across.kernel * std::max(inputs, outputs));
    if (x.shape().size() == 3) {
      return note(fmt::format("conv1d {}, {}", across.text(), rest),
                  nn::conv1d(scope(), x,
                             {.channels = outputs,
                              .kernel = across.kernel,
                              .stride = across.stride,
                              .padding = across.padding,
                              .dilation = across.dilation,
                              .groups = groups,
                              .bias = bias}));
    }
    return note(fmt::format("conv2d {} x {}, {}", down.text(), across.text(), rest),
                nn::conv2d(scope(), x,
                           {.channels = outputs,
                            .kernel = {down.kernel, across.kernel},
                            .stride = {down.stride, across.stride},
                            .padding = Size2{down.padding, across.padding},
                            .dilation = {down.dilation, across.dilation},
                            .groups = groups,
                            .bias = bias}));
  }

  /// Scales have both signs. A channel may be constant, and its mean's rounding is then multiplied
  /// by 1 / sqrt(epsilon), which no nudge of the inputs would show; so epsilon is large.
  Tensor norm(Tensor x) {
    return note("batch_norm",
                nn::batch_norm(scope(), x, {.epsilon = 0.05F, .init = Init::uniform(1)}));
  }

  Tensor activation(Tensor x) {
    if (chance(65)) return note("relu", relu(x));
    return chance(75) ? note("leaky_relu 0.2", leaky_relu(x, 0.2)) : note("sigmoid", sigmoid(x));
  }

  DrawnAxis pool_axis(Index size, bool side_by_side, bool may_pad) {
    DrawnAxis axis{.kernel = between(std::min<Index>(size, 2), std::min<Index>(size, 3))};
    axis.stride = side_by_side ? axis.kernel : between(1, 3);
    axis.padding = side_by_side || !may_pad ? 0 : between(0, axis.kernel / 2);
    return axis;
  }

  Tensor pool(Tensor x) {
    if (x.shape().size() == 2) return x;
    const bool is_image = x.shape().size() == 4;
    const bool side_by_side = chance(65);
    const DrawnAxis across = pool_axis(x.size(-2), side_by_side, is_image);
    const DrawnAxis down = is_image ? pool_axis(x.size(1), side_by_side, true) : DrawnAxis{};
    const Pool options{.kernel = {down.kernel, across.kernel},
                       .stride = {down.stride, across.stride},
                       .padding = {down.padding, across.padding}};
    const std::string windows = fmt::format("_pool {} x {}", down.text(), across.text());
    return chance(80) ? note("max" + windows, max_pool(x, options))
                      : note("mean" + windows, mean_pool(x, options));
  }

  Tensor loss(Tensor output) {
    if (chance(50)) return squared_loss(output, note("target", rig_->input(output.shape())));
    std::vector<double> labels(rows_);
    for (double& label : labels) label = static_cast<double>(between(0, output.size(1) - 1));
    return softmax_loss(output, note("labels", rig_->numbers(labels)));
  }

  void update() {
    constexpr std::array kNames{"sgd", "adam", "adamw"};
    const Index method = between(0, 2);
    const kernels::OptimizerSettings settings{.method = static_cast<kernels::Method>(method),
                                              .nesterov = chance(50),
                                              .lr = 0.25,
                                              .momentum = one_of({0.0, 0.9}),
                                              .beta2 = 0.9,
                                              .weight_decay = one_of({0.0, 0.1}),
                                              .clip = one_of({0.0, 0.1})};
    const double l1 = one_of({0.0, 0.01});
    result_.text +=
        fmt::format("  {}, momentum {}, nesterov {}, decay {}, clip {}, l1 {}\n", kNames.at(method),
                    settings.momentum, settings.nesterov, settings.weight_decay, settings.clip, l1);
    rig_->update(settings, l1);
  }

  Rig* rig_;
  kernels::RandomStream random_;
  Index rows_ = 0;
  int layers_ = 0;
  RandomGraph result_;
};

}  // namespace

RandomGraph record_random_step(Rig& rig, std::uint64_t seed, bool fused) {
  return GraphDrawer(rig, seed).record(fused);
}

}  // namespace covey::engine
