// What a run does for its report when it ends. A failure here is a warning, and fails no run.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "engine/predict/predictor.h"

namespace covey::engine {

/// The networks that a report shows at work.
struct Finalists {
  /// The ensemble, or else the best model. It gives the motifs, and is shown on the test data.
  std::shared_ptr<const Predictor::Data> model{};
  /// Without test data: a member of the search, which is shown on its fold's validation rows. A
  /// refit has trained on all rows, and so would flatter itself on any.
  std::string member{};
  Network network{};
  Index fold = 0;
};

/// Stores what the report needs of the model and the data. Throws Interrupted alone.
void save_findings(const std::filesystem::path& folder, const TrainingData& data,
                   const Scorer& scorer, const Finalists& finalists);

/// Writes the page from the folder's files.
void save_report(const std::filesystem::path& folder, const Runtime& runtime);

}  // namespace covey::engine
