// Training as a person watches it, for the commands that train.
#pragma once

#include <covey/train.h>

#include "frontends/cli/commands.h"

namespace covey::cli {

/// Trains in the program's context, showing progress and stopping in order at Ctrl-C. If the
/// run ends early, the error says how to resume it.
Run train_with_progress(const Program& program, const Model& model, const Spec& spec,
                        TrainOptions options);

/// The same, and then prints the results. A rank other than 0 does its part, and shows nothing.
void train_and_tell(const Program& program, const Model& model, const Spec& spec,
                    TrainOptions options);

/// What --set, --train, --valid and --test make of a spec.
template <class Arguments>
Spec overridden(Spec spec, const Arguments& arguments) {
  spec = assign_all(spec, arguments.assignments);
  const auto set_paths = [&](std::string_view key, const std::vector<std::string>& paths) {
    if (!paths.empty()) spec.set(key, Value::List(paths.begin(), paths.end()));
  };
  set_paths("data.train", arguments.train);
  set_paths("data.valid", arguments.valid);
  set_paths("data.test", arguments.test);
  return spec;
}

/// The model that a spec from that file names.
const Model& model_of_spec(const Program& program, const Spec& spec, const std::string& file);

}  // namespace covey::cli
