// Where a model finds its parameters and its trial's settings.
#pragma once

#include <covey/tensor.h>
#include <covey/value.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace covey {

/// How a parameter's first values are drawn.
struct Init {
  enum class Kind { automatic, constant, uniform, normal, repeating };

  Kind kind = Kind::automatic;  ///< Automatic leaves the choice to the layer, and is otherwise 0.
  double scale = 0;
  std::vector<double> values{};

  static Init constant(double value) { return {Kind::constant, value}; }
  static Init uniform(double bound) { return {Kind::uniform, bound}; }
  static Init normal(double deviation) { return {Kind::normal, deviation}; }
  /// These numbers in turn, over and over. There must be one at least.
  static Init repeating(std::vector<double> values) {
    return {Kind::repeating, 0, std::move(values)};
  }
};

struct ParameterOptions {
  Init init{};
  double l1 = 0;  ///< L1 decay of this parameter, on top of optimizer.l1.
};

/// A place in a model's tree of names: `scope / "hidden"` owns "hidden.weight". A name used twice
/// is the same thing twice, which is how two branches share weights or a dropout mask. It is valid
/// only during the call of the model's function that it was given to.
class Scope {
 public:
  Scope(engine::Graph& graph, const Settings& settings);  ///< For covey's own use.

  Scope operator/(std::string_view name) const;
  const std::string& path() const { return path_; }

  /// The trial's value of a key, given in full: "model.hidden".
  const Value& setting(std::string_view key) const;

  /// The trained tensor of this name, created on first use.
  Tensor parameter(std::string_view name, const Shape& shape,
                   const ParameterOptions& options = {}) const;

  /// How many numbers the task wants for each row: one for each class or target. For a
  /// detector, how many classes there are.
  std::int64_t outputs() const;

  /// False when the graph is recorded for validation or prediction.
  bool training() const;

 private:
  engine::Graph* graph_;
  const Settings* settings_;
  std::string path_;
};

}  // namespace covey
