// Prints, as JSON, the seconds of every tile in one member's training step, and what the thread
// pool costs. bench/cores.py runs it, and calculates from them the gain on many cores.
#include <covey/models.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>

#include "engine/plan/cpu_device.h"
#include "engine/plan/read_ahead.h"
#include "engine/plan/timings.h"
#include "engine/train/member.h"
#include "io/machine.h"
#include "io/pages.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/flush.h"

namespace covey::engine {
namespace {

namespace cpu = kernels::cpu;
using Json = nlohmann::json;

/// By the thread's own clock, which stands still while another process has the core.
template <class Work>
double core_seconds(const Work& work) {
  timespec begin{};
  timespec end{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &begin);
  work();
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  return static_cast<double>(end.tv_sec - begin.tv_sec) +
         static_cast<double>(end.tv_nsec - begin.tv_nsec) / 1e9;
}

/// The median time of a loop in which every thread has to take one empty tile.
double loop_seconds(ThreadPool& pool, std::chrono::microseconds pause_before) {
  std::vector<double> times;
  for (const Stopwatch all; all.seconds() < 0.3;) {
    if (pause_before.count() > 0) std::this_thread::sleep_for(pause_before);
    std::atomic<int> absent = pool.size();
    const Stopwatch watch;
    pool.for_each(pool.size(), [&absent](Index /*index*/, int /*thread*/) {
      for (--absent; absent > 0;) std::this_thread::yield();
    });
    times.push_back(watch.seconds());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Json time_pool() {
  ThreadPool pool(std::max(io::allowed_cores(), 2));
  return {{"threads", pool.size()},
          {"barrier", loop_seconds(pool, {})},
          {"wake", loop_seconds(pool, 2 * ThreadPool::kPatience)},
          {"patience", std::chrono::duration<double>(ThreadPool::kPatience).count()}};
}

/// One member on one thread, as the CPU executor runs it.
class TimedMember {
 public:
  TimedMember(const Trial& trial, const TrainingData& data, ThreadPool& pool)
      : plan_(trial.program->plan),
        tables_(data.tables()),
        read_ahead_(plan_, tables_),
        state_(initial_state({.fold = 0}, trial, data, pool.sharer())),
        arena_(plan_.working_bytes()) {
    Index scratch_bytes = 0;
    Index shared_bytes = 0;
    for (const Operation& operation : plan_.operations) {
      const cpu::Kernel& kernel = kernels_.emplace_back(cpu::choose(operation.call));
      scratch_bytes = std::max(scratch_bytes, kernel.scratch_bytes);
      shared_bytes = std::max(shared_bytes, kernel.shared_bytes);
    }
    scratch_ = cpu::Buffer(scratch_bytes);
    shared_ = cpu::Buffer(shared_bytes);
  }

  /// The passes in order. `grain` is how many tiles each of so many threads would take at once.
  Json step(int threads) {
    const cpu::FlushDenormals flush;
    const double prepared = core_seconds([&] {
      bind_plan(plan_, host_addresses(plan_, state_, arena_.data(), tables_), calls_);
      read_ahead_.await(state_.cursor);
    });
    Json passes = Json::array();
    passes.push_back(
        {{"kernel", "between steps"}, {"shared", false}, {"grain", 1}, {"tiles", {prepared}}});
    const cpu::Memory memory{scratch_.data(), shared_.data()};
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      for (const cpu::Pass& pass : kernels_[i].passes) {
        std::vector<double> tiles(pass.tiles);
        for (Index tile = 0; tile < pass.tiles; ++tile)
          tiles[tile] = core_seconds([&] { pass.run(calls_[i], tile, memory); });
        passes.push_back({{"kernel", kernels::name(calls_[i])},
                          {"shared", pass.tiles > 1 && worth_sharing(calls_[i])},
                          {"grain", ThreadPool::grain(pass.tiles, threads)},
                          {"tiles", tiles}});
      }
    }
    return passes;
  }

 private:
  const Plan& plan_;
  std::vector<Table> tables_;
  ReadAhead read_ahead_;
  MemberState state_;
  io::Pages arena_;
  cpu::Buffer scratch_;
  cpu::Buffer shared_;
  std::vector<cpu::Kernel> kernels_;
  std::vector<kernels::Call> calls_;
};

Json time_tiles(const Model& model, const Spec& given, int threads) {
  ResolvedSpec spec(model, definition_of(model.task).keys(), preset_of(model),
                    given.data().entries);
  Runtime runtime({.device = "cpu"});
  const TrainingData data = load_training_data(model, {}, spec, runtime);
  Programs programs;
  const Trial trial = make_trial(0, model, spec, data, programs);
  TimedMember member(trial, data, runtime.pool());
  Json result{{"processor", io::processor_name() + ", " + cpu::target()}, {"pool", time_pool()}};
  member.step(threads);  // It meets the page faults.
  for (Index step = 0; step < trial.steps; ++step) result["steps"].push_back(member.step(threads));
  return result;
}

}  // namespace
}  // namespace covey::engine

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw covey::InputError("usage: tile-times THREADS MODEL [KEY=VALUE]...");
    const std::vector<covey::Model> models = covey::models::all();
    const auto model = std::ranges::find(models, std::string_view(argv[2]), &covey::Model::name);
    if (model == models.end()) throw covey::InputError(std::string("no model ") + argv[2]);
    covey::Spec spec = covey::Spec::parse("train.steps = 3");
    for (int i = 3; i < argc; ++i) spec.assign(argv[i]);
    std::cout << covey::engine::time_tiles(*model, spec, std::max(std::stoi(argv[1]), 1)) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
