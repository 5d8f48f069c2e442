// One entry of model.layers, such as "conv(16, kernel=5)": its text, and the ops that it records.
#pragma once

#include <covey/scope.h>

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace covey::models {

struct LayerArgument {
  enum class Kind {
    count,   ///< A whole number from 1.
    window,  ///< A count for both axes, or one for each.
    margin,  ///< The same from 0.
    number,  ///< From 0.
    share,   ///< From 0, and below 1.
    flag,
  };

  std::string_view name;
  Kind kind;
  bool required = false;
};

struct Layer;

/// What a layer records its ops with.
struct LayerInput {
  Scope scope;
  Tensor x;
  int repeat;                       ///< Of the layer's block, from 0.
  std::span<const Tensor> earlier;  ///< What went into each layer before this one.
};

struct LayerType {
  std::string_view name;
  std::vector<LayerArgument> arguments;  ///< In the order in which they may go without names.
  Tensor (*record)(const Layer&, const LayerInput&);
  std::string_view elsewhere{};  ///< What other frameworks call it, for suggestions.
};

const std::vector<LayerType>& layer_types();

struct Layer {
  std::string text;
  const LayerType* type;
  /// Those that the text gives: one number each, or two. A flag is 0 or 1.
  std::map<std::string_view, std::vector<double>> arguments{};
};

/// Throws InputError, which quotes the text.
Layer parse_layer(const std::string& text);

}  // namespace covey::models
