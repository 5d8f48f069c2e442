// Writes a run's findings and its page.
#include "engine/report/report.h"

#include <covey/error.h>
#include <covey/report.h>
#include <fmt/core.h>

#include "engine/report/findings.h"
#include "io/atomic_file.h"
#include "io/report/page.h"
#include "io/run_folder.h"

namespace covey {

std::filesystem::path write_report(const std::filesystem::path& folder, std::string_view program) {
  std::filesystem::path file = folder / io::kReportFile;
  io::write_file(file, io::report::format_page(io::report::read_record(folder), program));
  return file;
}

namespace engine {

void save_findings(const std::filesystem::path& folder, const TrainingData& data,
                   const Scorer& scorer, const Finalists& finalists) {
  const std::filesystem::path file = folder / io::report::kFindingsFile;
  try {
    // Those of an earlier winner must not outlive a failure.
    std::filesystem::remove(file);
    std::filesystem::create_directories(file.parent_path());
    io::write_file(file, io::report::format_findings(gather_findings(data, scorer, finalists)));
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    scorer.runtime().warn(
        fmt::format("the report will not show what the model learned: {}", error.what()));
  }
}

void save_report(const std::filesystem::path& folder, const Runtime& runtime) {
  try {
    write_report(folder);
  } catch (const std::exception& error) {
    runtime.warn(fmt::format("the report was not written: {}", error.what()));
  }
}

}  // namespace engine
}  // namespace covey
