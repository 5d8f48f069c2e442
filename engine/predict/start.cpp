// Checking the weights to start from.
#include "engine/predict/start.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/ops/ops.h"

namespace covey::engine {

std::string check_start(const GivenWeights& given, const Model& model, const Settings& trial,
                        const Graph& graph, const Inputs& inputs) {
  const NamedShapes wanted = named_shapes(graph);
  const std::vector<std::string> head = head_of(model, trial, inputs);
  const std::string& added = model.backbone.added;
  const bool backbone_alone =
      !added.empty() && std::ranges::none_of(given.weights, [&](const auto& each) {
        return is_under(each.first, added);
      });

  std::vector<std::string> fresh;
  std::string change;
  for (const auto& [name, shape] : wanted) {
    const auto found = given.weights.find(name);
    const Shape theirs = found == given.weights.end() ? Shape() : found->second.shape;
    if (theirs == shape) continue;
    if ((backbone_alone && is_under(name, added)) ||
        (model.task == Task::detection && name == kAnchors)) {
      fresh.push_back(name);
    } else if (std::ranges::count(head, name) > 0 &&
               (theirs.empty() ||
                std::ranges::equal(std::span(theirs).subspan(1), std::span(shape).subspan(1)))) {
      fresh.push_back(name);
      if (change.empty())
        change = fmt::format("{} is {} there and {} here", name,
                             theirs.empty() ? "missing" : to_string(theirs), to_string(shape));
    }
  }
  try {
    check_weights(wanted, given.weights, fresh);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:\n  {}", describe_misfit(given, model, trial), error.what()));
  }

  std::string note = "starting from " + given.file.string();
  if (!given.left_out.empty())
    note += fmt::format(", without its {}", fmt::join(given.left_out, " and "));
  if (!change.empty()) note += ", with a new head: " + change;
  if (backbone_alone) note += fmt::format("; the {} starts fresh", added);
  if (model.task == Task::detection) {
    note += std::ranges::count(fresh, kAnchors) > 0 ? "; the anchors come from the training boxes"
                                                    : "; its anchors are kept";
  }
  return note;
}

}  // namespace covey::engine
