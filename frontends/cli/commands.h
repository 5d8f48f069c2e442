// The commands and their arguments. Each has a file of its own, and throws if it cannot finish.
#pragma once

#include <covey/context.h>
#include <covey/model.h>
#include <covey/ranks.h>
#include <covey/spec.h>

#include <cstdint>
#include <string>
#include <vector>

#include "frontends/cli/console.h"

namespace covey::cli {

/// What every command is given.
struct Program {
  std::string name{};  ///< As the user typed it, so that a suggested command runs as printed.
  std::vector<Model> models{};
  bool one_model = false;  ///< Then no command takes a MODEL argument.
  Context context{};       ///< With --device and --threads; its messages go to the console.
  Console& console;
  Ranks* ranks = nullptr;  ///< For train and resume, if a launcher has started several.

  /// The model that a MODEL argument means.
  const Model& model(const std::string& argument) const {
    return one_model ? models.front() : find_model(models, argument);
  }
};

/// The values of --set, each "KEY=VALUE".
using Assignments = std::vector<std::string>;

inline Spec assign_all(Spec spec, const Assignments& assignments) {
  for (const std::string& assignment : assignments) spec.assign(assignment);
  return spec;
}

struct DemoArguments {
  std::string out{};
  Assignments assignments{};
};
/// The model that the demo trains. A program without one has no demo.
const Model* demo_model(const Program& program);
void demo_command(const Program& program, const DemoArguments& arguments);

struct TrainArguments {
  std::string job{};  ///< A model's name or a spec file; in a one-model program, maybe nothing.
  std::vector<std::string> train{};
  std::vector<std::string> valid{};
  std::vector<std::string> test{};
  Assignments assignments{};
  std::string out{};
  std::int64_t pack = 0;
  std::string only{};
  bool dry_run = false;
};
void train_command(const Program& program, const TrainArguments& arguments);

struct ResumeArguments {
  std::string folder{};
  std::vector<std::string> train{};
  std::vector<std::string> valid{};
  std::vector<std::string> test{};
  Assignments assignments{};
  std::int64_t pack = 0;
};
void resume_command(const Program& program, const ResumeArguments& arguments);

struct ReportArguments {
  std::string folder{};
};
void report_command(const Program& program, const ReportArguments& arguments);

struct PredictArguments {
  std::string file{};
  std::vector<std::string> inputs{};
  std::string member{};
  Assignments assignments{};
  std::string out{};
  bool raw = false;
  bool json = false;
  std::string draw{};
  bool mutations = false;
};
void predict_command(const Program& program, const PredictArguments& arguments);

struct EvaluateArguments {
  std::string file{};
  std::vector<std::string> data{};
  std::string member{};
  Assignments assignments{};
  bool json = false;
};
void evaluate_command(const Program& program, const EvaluateArguments& arguments);

struct InspectArguments {
  std::string file{};
  bool json = false;
};
void inspect_command(const Program& program, const InspectArguments& arguments);

struct ImportArguments {
  std::string model{};
  std::string weights{};
  std::string out{};
  Assignments assignments{};
};
void import_command(const Program& program, const ImportArguments& arguments);

struct ExportArguments {
  std::string file{};
  std::string out{};
  std::string member{};
  std::vector<std::string> data{};
  Assignments assignments{};
};
void export_command(const Program& program, const ExportArguments& arguments);

struct ModelsArguments {
  std::string model{};
};
void models_command(const Program& program, const ModelsArguments& arguments);

struct SelftestArguments {};
void selftest_command(const Program& program, const SelftestArguments& arguments);

}  // namespace covey::cli
