// What a resumed run takes from its folder, and what it refuses.
#pragma once

#include <string>

#include "engine/sweep/job.h"
#include "engine/sweep/spread/agreement.h"

namespace covey::engine {

/// What a job is made from.
struct Orders {
  Model model;
  io::SpecEntries entries;  ///< Of the spec.
  TrainOptions options;
};

/// For a new run, those given. To resume, the folder's spec takes the place of the model's preset,
/// data that has moved along with the folder is found, and a run on the CPU stays there.
Orders orders_for(const Model& model, const Spec& spec, const TrainOptions& options);

/// The vector target that the run has used, if this machine has it too; otherwise the one in use.
std::string target_for(const TrainOptions& options);

/// What a run has from the processes that worked on it before this one.
struct Past {
  std::string id{};
  Index resumes = 0;
  Seconds seconds{};
  double samples = 0;
};

/// For a new run, it has a new id. Otherwise the job's folder must be locked. It throws InputError
/// if the job's spec or data is not the run's, or a checkpoint is another run's, and warns if the
/// device computes differently.
Past past_of(const Job& job);

/// What decides how a member's sums are rounded, as fields of run.json.
Settings arithmetic_of(const Job& job);

}  // namespace covey::engine
