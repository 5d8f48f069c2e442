// A run before its first step: spec, data, trials and members, all checked.
#pragma once

#include <covey/train.h>

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/train/trainer.h"

namespace covey::engine {

/// Its parts refer to each other, so it stays where it was made.
struct Job {
  /// Throws InputError for anything that is wrong with the input. Writes nothing.
  Job(const Model& job_model, const Splits& splits, const io::SpecEntries& given,
      const TrainOptions& job_options, CudaOptions job_cuda_options = {},
      const std::optional<Seat>& seat = {});
  Job(const Model& job_model, const Splits& splits, const Spec& given,
      const TrainOptions& job_options, CudaOptions job_cuda_options = {},
      const std::optional<Seat>& seat = {})
      : Job(job_model, splits, given.data().entries, job_options, std::move(job_cuda_options),
            seat) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Does for another device what making the job did for its own. Any thread may call it.
  void prepare(Device& device) const;

  /// The seeds that the winning trial is refitted with.
  std::vector<Index> refit_seeds() const;

  Timings timings;
  const Model& model;
  const TrainOptions& options;
  CudaOptions cuda_options;
  Runtime runtime;
  ResolvedSpec spec;
  TrainingData data;
  Scorer scorer;
  std::optional<MemberId> only;
  Programs programs;
  std::vector<Trial> trials;
  std::deque<Member> members;        ///< By trial, fold and seed. Refits are added at the end.
  std::vector<std::string> workers;  ///< Their devices, once they are known.
};

/// The key that names the data which has this checksum in TrainingData.
std::string key_of_checksum(const std::string& name);

Run run_job(Job& job);

}  // namespace covey::engine
