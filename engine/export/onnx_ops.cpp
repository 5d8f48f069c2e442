// Each op of a forward pass in ONNX. The rows of a batch have one length, so lengths are ignored.
#include "engine/export/onnx_ops.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "engine/export/onnx_values.h"
#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

class OnnxTranslator {
 public:
  OnnxTranslator(std::span<const Recording> recordings, const Recording& own,
                 const Weights& weights, OnnxBuilder& builder)
      : recordings_(recordings), own_(own), onnx_(builder), values_(*own.graph, weights, builder) {}

  std::string run(const std::string& input) {
    values_.set(own_.input, Channels::last, input);
    for (const Node& node : own_.graph->nodes()) {
      node_ = &node;
      if (node.call) {
        std::visit([this](const auto& call) { translate(call); }, *node.call);
      } else {
        translate_reshape();
      }
    }
    return values_.get(own_.output, Channels::last);
  }

 private:
  static constexpr Channels kFirst = Channels::first;
  static constexpr Channels kLast = Channels::last;

  ValueId id(int input) const { return node_->inputs[input]; }
  Index rank() const { return values_.rank(id(0)); }
  std::string in(int input, Channels layout) { return values_.get(id(input), layout); }
  void out(Channels layout, std::string name) {
    values_.set(node_->outputs.front(), layout, std::move(name));
  }
  Channels handy(std::size_t inputs = 1) const {
    return values_.handy_layout(std::span(node_->inputs).first(inputs));
  }
  /// For each axis of an image or a sequence.
  Shape spatial(Index line, Index position) const {
    return rank() == 4 ? Shape{line, position} : Shape{position};
  }
  Shape both_ends(Index line, Index position) const {
    return rank() == 4 ? Shape{line, position, line, position} : Shape{position, position};
  }

  [[noreturn]] void refuse() const {
    throw InputError(fmt::format("its op \"{}\" has no translation", kernels::name(*node_->call)));
  }
  template <class Args>
  void translate(const Args& /*call*/) {
    refuse();
  }

  void translate(const kernels::Unary& call) {
    using enum kernels::UnaryOp;
    const std::map<kernels::UnaryOp, std::string> types{
        {relu, "Relu"}, {sigmoid, "Sigmoid"}, {negate, "Neg"}};
    if (!types.contains(call.op)) refuse();
    const Channels layout = handy();
    out(layout, onnx_.op(types.at(call.op), {in(0, layout)}));
  }

  /// ONNX repeats an operand by itself, so arithmetic reads what was to be repeated.
  void translate(const kernels::Broadcast& /*call*/) { repeated_[node_->outputs.front()] = id(0); }

  void translate(const kernels::Binary& call) {
    using enum kernels::BinaryOp;
    const std::map<kernels::BinaryOp, std::string> types{
        {add, "Add"}, {subtract, "Sub"}, {multiply, "Mul"}, {divide, "Div"}, {maximum, "Max"}};
    if (!types.contains(call.op)) refuse();
    std::array terms{id(0), id(1)};
    for (ValueId& term : terms) {
      if (repeated_.contains(term)) term = repeated_.at(term);
    }
    const Channels layout = values_.handy_layout(terms);
    out(layout, onnx_.op(types.at(call.op),
                         {values_.get(terms[0], layout), values_.get(terms[1], layout)}));
  }

  void translate(const kernels::Leak& /*call*/) {
    if (id(0) != id(1)) refuse();
    const Channels layout = handy();
    out(layout, onnx_.op("LeakyRelu", {in(0, layout)}, {{"alpha", values_.scalar(id(2))}}));
  }

  void translate(const kernels::Conv& call) {
    const kernels::ConvShape& shape = call.shape;
    std::vector operands{in(0, kFirst), values_.weight(id(2))};
    if (id(3) != kAbsent) operands.push_back(in(3, kLast));
    Shape padding = both_ends(shape.line_padding, shape.padding);
    if (shape.fill != 0) {  // Conv itself pads with zeros alone.
      Shape all_axes = std::exchange(padding, both_ends(0, 0));
      all_axes.insert(all_axes.begin() + (rank() - 2), {0, 0});
      all_axes.insert(all_axes.begin(), {0, 0});
      operands[0] =
          onnx_.op("Pad", {operands[0], onnx_.integers(all_axes), onnx_.real(shape.fill)});
    }
    out(kFirst, onnx_.op("Conv", operands,
                         {{"kernel_shape", spatial(shape.kernel_lines, shape.kernel)},
                          {"strides", spatial(shape.line_stride, shape.stride)},
                          {"dilations", spatial(shape.line_dilation, shape.dilation)},
                          {"pads", padding},
                          {"group", shape.groups}}));
  }

  void translate(const kernels::Dense& call) {
    const bool has_bias = id(2) != kAbsent;
    if (call.shape.groups == 1 && rank() > 2) {
      const std::string product = onnx_.op("MatMul", {in(0, kLast), in(1, kLast)});
      return out(kLast, has_bias ? onnx_.op("Add", {product, in(2, kLast)}) : product);
    }
    std::vector operands{in(0, kFirst), values_.weight(id(1))};
    if (has_bias) operands.push_back(in(2, kLast));
    if (call.shape.groups == 1)
      return out(kLast, onnx_.op("Gemm", operands, {{"transB", Index{1}}}));

    // With groups it is a convolution of size 1, for which a plain row needs a position.
    const std::string positions = onnx_.integers(axes_from(2, std::max<Index>(rank(), 3)));
    operands[1] = onnx_.op("Unsqueeze", {operands[1], positions});
    if (rank() == 2) operands[0] = onnx_.op("Unsqueeze", {operands[0], positions});
    const std::string y = onnx_.op("Conv", operands, {{"group", call.shape.groups}});
    out(kFirst, rank() == 2 ? onnx_.op("Squeeze", {y, positions}) : y);
  }

  void translate(const kernels::BatchNorm& call) {
    out(kFirst, onnx_.op("BatchNormalization",
                         {in(0, kFirst), in(3, kLast), in(4, kLast), in(1, kLast), in(2, kLast)},
                         {{"epsilon", call.shape.epsilon}}));
  }

  void pool_windows(const std::string& type, const kernels::WindowShape& shape,
                    io::OnnxAttributes attributes) {
    attributes["kernel_shape"] = spatial(shape.kernel_lines, shape.kernel);
    attributes["strides"] = spatial(shape.line_stride, shape.stride);
    attributes["pads"] = both_ends(shape.line_padding, shape.padding);
    out(kFirst, onnx_.op(type, {in(0, kFirst)}, std::move(attributes)));
  }
  void translate(const kernels::MaxPool& call) { pool_windows("MaxPool", call.shape, {}); }
  void translate(const kernels::MeanPool& call) {
    pool_windows("AveragePool", call.shape, {{"count_include_pad", Index{1}}});
  }

  void pool_positions(const std::string& type) {
    const Channels layout = handy();
    const Index begin = layout == kFirst ? 2 : 1;
    out(kLast, onnx_.reduce(type, in(0, layout), axes_from(begin, begin + rank() - 2)));
  }
  void translate(const kernels::MaxPositions& /*call*/) { pool_positions("ReduceMax"); }
  void translate(const kernels::MeanPositions& /*call*/) { pool_positions("ReduceMean"); }

  void translate(const kernels::ReverseComplement& /*call*/) {
    constexpr Index kPastTheStart = std::numeric_limits<Index>::min();
    const Channels layout = handy();
    const std::string backward = onnx_.integers({-1, -1});
    out(layout,
        onnx_.op("Slice", {in(0, layout), backward, onnx_.integers({kPastTheStart, kPastTheStart}),
                           onnx_.integers({1, 2}), backward}));
  }

  void translate(const kernels::Join& /*call*/) {
    const Channels layout = handy(2);
    out(layout, onnx_.concat({in(0, layout), in(1, layout)}, layout == kFirst ? 1 : rank() - 1));
  }

  void translate(const kernels::Transpose& call) {
    const Shape& shape = values_.shape(id(0));
    Index axis = 0;
    for (Index outer = 1; outer < call.outer || shape[axis] != call.first; ++axis)
      outer *= shape[axis];
    Shape order = axes_from(0, rank());
    std::swap(order[axis], order[axis + 1]);
    out(kLast, onnx_.op("Transpose", {in(0, kLast)}, {{"perm", order}}));
  }

  /// Each size is fixed, or is one of the operand's or of the network's input, or is the one that
  /// is worked out. Any other stays this recording's own, which then differs from the others.
  void translate_reshape() {
    const ValueId result = node_->outputs.front();
    Shape sizes = values_.shape(result);
    std::map<Index, std::string> looked_up;
    for (Index axis = 0; axis < std::ssize(sizes); ++axis) {
      if (is_fixed_axis(recordings_, result, axis)) continue;
      const ValueId from = matching_axis(recordings_, id(0), result, axis) < 0 ? own_.input : id(0);
      const Index source = matching_axis(recordings_, from, result, axis);
      if (source < 0) {
        if (std::ranges::count(sizes, -1) == 0) sizes[axis] = -1;
      } else if (from == id(0) && source == axis) {
        sizes[axis] = 0;  // Which copies the operand's.
      } else {
        looked_up[axis] = onnx_.size_of(values_.get(from, kLast), source);
      }
    }
    std::vector<std::string> parts;
    for (Index axis = 0; !looked_up.empty() && axis < std::ssize(sizes); ++axis)
      parts.push_back(looked_up.contains(axis) ? looked_up[axis] : onnx_.integers({sizes[axis]}));
    const std::string shape = parts.empty() ? onnx_.integers(sizes) : onnx_.concat(parts, 0);
    out(kLast, onnx_.op("Reshape", {in(0, kLast), shape}));
  }

  std::span<const Recording> recordings_;
  const Recording& own_;
  OnnxBuilder& onnx_;
  OnnxValues values_;
  std::map<ValueId, ValueId> repeated_;
  const Node* node_ = nullptr;
};

}  // namespace

Index matching_axis(std::span<const Recording> recordings, ValueId from, ValueId to, Index axis) {
  const auto matches = [&](Index source) {
    return std::ranges::all_of(recordings, [&](const Recording& each) {
      return source < std::ssize(each.shape(from)) &&
             each.shape(from)[source] == each.shape(to)[axis];
    });
  };
  if (matches(axis)) return axis;
  for (Index source = 0; source < std::ssize(recordings.front().shape(from)); ++source) {
    if (matches(source)) return source;
  }
  return -1;
}

bool is_fixed_axis(std::span<const Recording> recordings, ValueId id, Index axis) {
  return std::ranges::all_of(recordings, [&](const Recording& each) {
    return each.shape(id)[axis] == recordings.front().shape(id)[axis];
  });
}

std::string translate_network(std::span<const Recording> recordings, std::size_t which,
                              const Weights& weights, const std::string& input,
                              OnnxBuilder& builder) {
  return OnnxTranslator(recordings, recordings[which], weights, builder).run(input);
}

}  // namespace covey::engine
