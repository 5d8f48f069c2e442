// A sweep that tests stop and resume, beside the same sweep left alone.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "engine/train/member.h"
#include "io/checkpoint.h"
#include "io/run_folder.h"
#include "samples.h"

namespace covey::engine {

class StoppedRun : public ::testing::Test {
 protected:
  /// Starts or resumes the run, which is stopped at that report of progress, from 1. Returns
  /// whether it ended before.
  bool go(int reports = 0, TrainOptions options = {.context = {.threads = 1}}) {
    options.out = path;
    options.resume = holds_run(path);
    options.context.on_message = listening(warnings).context.on_message;
    options.context.on_progress = [&](const Progress& /*progress*/) { return --reports != 0; };
    try {
      summary = train(model, data, spec, options).summary();
      return true;
    } catch (const Interrupted&) {
      return false;
    }
  }

  static std::string tables_in(const std::filesystem::path& run) {
    std::string text;
    for (const char* table : {"trials.csv", "members.csv", "metrics.csv"})
      text += testing::read_file(run / table);
    return text;
  }

  std::string tables_if_never_stopped() {
    const testing::ScratchFolder other;
    whole = train(model, data, spec, {.context = {.threads = 1}, .out = other.path()}).summary();
    return tables_in(other.path());
  }

  /// The furthest step of each member in the files that are sound.
  std::map<std::string, Index> saved_steps() const {
    std::map<std::string, Index> steps;
    for (const std::filesystem::path& file : io::list_shelf_files(path)) {
      for (const io::StoredMember& member : io::read_progress(file).members)
        steps[member.id] = std::max(steps[member.id], member.progress.at("step").integer());
    }
    return steps;
  }

  Model model = mlp();
  Splits data{.train = linear_rows(50), .test = linear_rows(10, 1, 0, 3)};
  Spec spec = Spec::parse(R"(
    optimizer = { lr = { log_uniform = [1e-4, 1e-1] }, schedule = "cosine" }
    train = { batch = 7, steps = 40, validate_every = 10 }
    sweep = { trials = 4, folds = 2, refits = 2 }
  )");
  testing::ScratchFolder folder;
  std::filesystem::path path = folder / "run";
  std::string warnings;
  RunSummary summary;  ///< Of the run that was stopped ...
  RunSummary whole;    ///< ... and of the one that was not.
};

}  // namespace covey::engine
