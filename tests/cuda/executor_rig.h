// Tiny networks and data for the executor's tests, and a device with one trial loaded on it.
#pragma once

#include <covey/covey.h>
#include <covey/models.h>

#include <string>
#include <vector>

#include "engine/sweep/job.h"
#include "tests/simt/control.h"
#include "tests/support/support.h"

namespace covey::engine::rig {

/// The fused step that one launch can repeat, or the same ops one by one in a captured graph.
enum class Path : std::uint8_t { single_launch, general };

inline std::string name_of(const ::testing::TestParamInfo<Path>& info) {
  return info.param == Path::general ? "General" : "SingleLaunch";
}

/// Slices never end for lack of time.
inline CudaOptions options_for(Path path) {
  CudaOptions options{.seconds_per_slice = 1e9};
  if (path == Path::general) options.match = [](const auto&, const auto&) { return nullptr; };
  return options;
}

inline Dataset sequences(Index rows, std::uint64_t key = 1) {
  kernels::RandomStream random(key);
  std::vector<std::string> texts(rows);
  std::vector<float> labels;
  for (std::string& text : texts) {
    text.resize(6 + random.below(7));
    for (char& base : text) base = "ACGTACGTACGTN"[random.below(13)];
    labels.push_back(static_cast<float>(labels.size() % 2));
  }
  return Dataset::from_sequences(texts, labels);
}

inline Spec tiny_spec(const std::vector<std::string>& assignments = {}) {
  Spec spec = Spec::parse(R"(
    model = { motifs = 3, motif_length = 4, hidden = 5, dropout = 0.25 }
    optimizer = { lr = 0.05, l1_start = 1 }
    train = { batch = 6, steps = 4, validate_every = 2 }
    sweep = { trials = 2, folds = 2, refits = 0 })");
  for (const char* key : {"model.motif_init", "model.hidden_init", "model.output_init"})
    spec.set(key, 0.3);
  for (const std::string& assignment : assignments) spec.assign(assignment);
  return spec;
}

/// Keeps the messages that a run gives.
struct Listener {
  Context on(const std::string& device) {
    return {.device = device, .threads = 1, .on_message = [this](const Message& message) {
              (message.level == Message::Level::warning ? warnings : notes) += message.text + "\n";
            }};
  }

  std::string notes;
  std::string warnings;
};

class Rig : public Listener {
 public:
  Rig(const std::string& device, const CudaOptions& options, const Spec& given = tiny_spec(),
      const Dataset& rows = sequences(20), Model trained = models::deepbind())
      : model(std::move(trained)),
        spec(model, definition_of(model.task).keys(), preset_of(model), given.data().entries),
        runtime(on(device), options),
        data(load_training_data(model, {rows}, spec, runtime)),
        trial(make_trial(0, model, spec, data, programs)) {
    runtime.device().configure({.single_launch = spec["engine.fusion"].flag(),
                                .libraries = spec["engine.libraries"].flag(),
                                .tf32 = spec["engine.precision"].text() == "tf32"});
  }

  const Plan& plan() const { return trial.program->plan; }
  std::unique_ptr<Executor> load() { return runtime.device().load(plan(), data.tables()); }

  /// Each has weights of its own. They take turns with the folds, and so share batches.
  std::vector<MemberState> members(Index count) const {
    std::vector<MemberState> states;
    states.reserve(count);
    const Index folds = spec["sweep.folds"].integer();
    for (Index i = 0; i < count; ++i)
      states.push_back(initial_state({i, i % folds, 0}, trial, data));
    return states;
  }

  Model model;
  ResolvedSpec spec;
  Runtime runtime;
  TrainingData data;
  Programs programs;
  Trial trial;
};

inline bool run(Executor& executor, std::span<MemberState> states, Index steps,
                const OnSteps& on_steps = {}) {
  std::vector<MemberState*> pack;
  for (MemberState& state : states) pack.push_back(&state);
  return executor.run(pack, steps, on_steps);
}

inline Run sweep(const Spec& spec, const TrainOptions& options,
                 const CudaOptions& cuda_options = {}) {
  const Model model = models::deepbind();
  Job job(model, {sequences(20)}, spec, options, cuda_options);
  return run_job(job);
}

inline std::vector<std::string> digests(const Run& run) {
  std::vector<std::string> result;
  for (const MemberResult& member : run.summary().members) result.push_back(member.digest);
  return result;
}

inline void expect_same_bits(const std::vector<MemberState>& a, const std::vector<MemberState>& b) {
  ASSERT_EQ(a.size(), b.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    EXPECT_EQ(a[i].weights, b[i].weights) << "member " << i;
    EXPECT_EQ(a[i].statistics, b[i].statistics) << "member " << i;
    EXPECT_EQ(a[i].first_moments, b[i].first_moments) << "member " << i;
    EXPECT_TRUE(a[i].cursor == b[i].cursor) << "member " << i;
  }
}

/// The message of the Error that `action` throws, or "".
template <class Action>
std::string failure_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace covey::engine::rig
