// covey demo: a short calibration on generated sequences, which should recover their motif.
#include <covey/error.h>
#include <covey/train.h>
#include <fmt/core.h>

#include <filesystem>

#include "frontends/cli/commands.h"
#include "frontends/cli/output_file.h"
#include "frontends/cli/planted_motif.h"
#include "frontends/cli/summary.h"
#include "frontends/cli/text.h"
#include "frontends/cli/training.h"

namespace covey::cli {
namespace {

namespace fs = std::filesystem;

// The preset, cut to about 15 seconds on two cores.
constexpr int kTrials = 16;
constexpr int kSteps = 8000;

constexpr std::string_view kTrainFile = "demo-train.fa";
constexpr std::string_view kTestFile = "demo-test.tsv";

/// The run folder with the demo's data in it, so that its spec.toml can repeat the run. If no run
/// comes to start there, as after a faulty --set, all that was made is removed again.
class DemoFolder {
 public:
  explicit DemoFolder(const fs::path& out) {
    if (!out.empty()) check_is_free(out);
    std::error_code failure;
    for (fs::path folder = out.empty() ? "runs" : out;
         folder.has_relative_path() && !fs::exists(folder, failure);
         folder = folder.parent_path()) {
      made_.push_back(folder);
    }
    path_ = out.empty() ? new_run_folder("runs", "demo") : out;
    if (out.empty()) made_.insert(made_.begin(), path_);
    fs::create_directories(path_, failure);
    if (failure) {
      throw InputError(
          fmt::format("{}: cannot create this folder: {}", path_.string(), failure.message()));
    }
  }

  ~DemoFolder() {
    std::error_code ignored;
    if (fs::exists(path_ / "spec.toml", ignored)) return;
    for (const fs::path& path : made_) fs::remove(path, ignored);
  }

  DemoFolder(const DemoFolder&) = delete;
  DemoFolder& operator=(const DemoFolder&) = delete;

  const fs::path& path() const { return path_; }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view content) {
    const fs::path file = path_ / name;
    made_.insert(made_.begin(), file);
    OutputFile output(file);
    output.write(content);
    output.close();
    return file.string();
  }

 private:
  static void check_is_free(const fs::path& out) {
    if (holds_run(out)) {
      throw InputError(fmt::format(
          "{}: this folder holds a run, which is never overwritten; choose another --out",
          out.string()));
    }
    for (const std::string_view name : {kTrainFile, kTestFile}) {
      if (std::error_code unreadable; fs::exists(out / name, unreadable)) {
        throw InputError(fmt::format("{}: the demo would replace this file; choose another --out",
                                     (out / name).string()));
      }
    }
  }

  fs::path path_;
  std::vector<fs::path> made_;  ///< Innermost first.
};

std::string describe_motif(const Program& program, const Predictor& predictor) {
  // The device has been announced once already.
  const Context quiet{.device = program.context.device, .threads = program.context.threads};
  const std::string found = best_word(predictor, kPlantedMotif.size(), quiet);
  const bool reversed = other_strand(found) == kPlantedMotif;
  const bool matches = reversed || found == kPlantedMotif;
  return fmt::format(
      "{}\n  planted  {}\n  found    {}  its highest score among all {} words of {} bases{}\n",
      program.console.bold(matches ? "The model found the planted motif"
                                   : "The model missed the planted motif"),
      kPlantedMotif, reversed ? other_strand(found) : found,
      format_integer(std::int64_t{1} << (2 * kPlantedMotif.size())), kPlantedMotif.size(),
      reversed ? fmt::format("\n           ({} on the other strand)", found) : "");
}

}  // namespace

const Model* demo_model(const Program& program) {
  for (const Model& model : program.models) {
    if (program.one_model ? model.task == Task::sequences : model.name == "deepbind") return &model;
  }
  return nullptr;
}

void demo_command(const Program& program, const DemoArguments& arguments) {
  const Model& model = *demo_model(program);
  DemoFolder folder(arguments.out);
  const PlantedData data = generate_planted_data();
  Spec spec;
  spec.set("data.train", folder.write(kTrainFile, data.train));
  spec.set("data.test", folder.write(kTestFile, data.test));
  spec.set("sweep.trials", kTrials).set("train.steps", kSteps);
  spec = assign_all(spec, arguments.assignments);

  program.console.report(
      {.text = fmt::format("Hid the motif {}, with mutations and on either strand, in {} random "
                           "sequences.\nCalibrating {}, which is given the sequences alone.",
                           kPlantedMotif, format_integer(kPlantedTrainRows), model.name)});
  const Run run = train_with_progress(program, model, spec, {.out = folder.path()});
  program.console.print("\n" + describe_results(program, run.summary()));
  program.console.print(
      fmt::format("{}\n", describe_motif(program, run.ensemble().value_or(run.best()))));
  program.console.print(describe_next_steps(program, run));
}

}  // namespace covey::cli
