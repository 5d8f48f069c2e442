// The CUDA executor, which goes breadth first.
//
// A run copies the members' state in, queues slices of steps, and copies the state back. A slice is
// one launch of the single-launch trainer, or a replay of the captured step for each of its steps.
// The host waits for a slice only once the next is queued, so the device never waits for the host,
// and a request to stop waits for two slices at most. Where slices are cut changes no result.
#include "engine/plan/cuda/executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/plan/cpu_device.h"
#include "engine/plan/cuda/check.h"
#include "engine/plan/cuda/feed.h"
#include "engine/plan/cuda/pace.h"
#include "engine/plan/cuda/pack.h"
#include "engine/plan/timings.h"

namespace covey::engine {
namespace {

/// Tables that would leave packs less than the rest are streamed.
constexpr double kMostShareForTables = 0.75;

class CudaExecutor final : public Executor {
 public:
  CudaExecutor(Gpu& gpu, const Plan& plan, std::vector<Table> tables)
      : gpu_(gpu),
        plan_(plan),
        tables_(std::move(tables)),
        step_(&gpu.steps.step_for(plan)),
        pace_(plan, gpu.info.multiprocessors, gpu.options.seconds_per_slice) {
    gpu_.steps.check(*step_);
  }

  bool run(std::span<MemberState* const> members, Index steps, const OnSteps& on_steps) override {
    for (MemberState* member : members) check_regions(*member, plan_);
    if (members.empty() || steps <= 0) return true;
    if (step_->single_launch && !step_->single_launch_checked) check_single_launch(members);
    return run_in_packs(members, steps, on_steps);
  }

 private:
  struct Slice {
    cuda::Event begin = cuda::make_event();
    cuda::Event end = cuda::make_event();
    Index steps = 0;
  };

  /// A captured step is good for as long as its calls are bound to the same memory.
  struct Captured {
    std::vector<kernels::Call> calls;
    Index members = 0;
    Index generation = 0;  ///< Of the arena.
    cuda::Graph graph;
  };

  void check_single_launch(std::span<MemberState* const> members) {
    const auto cpu = make_cpu_device(gpu_.pool);
    const auto on_cpu = cpu->load(plan_, tables_);
    // The largest scalars, so that dropout is on if any member has it.
    const MemberState* model = *std::ranges::max_element(members, {}, &MemberState::scalars);
    const Pace untimed = pace_;
    const std::string fault = check_training_step(
        plan_, *model, [&](auto probes) { run_in_packs(probes, 1, {}); },
        [&](auto probes) { on_cpu->run(probes, 1, {}); });
    if (!fault.empty()) throw_wrong_kernel(step_->single_launch->name(), gpu_.info.name, fault);
    step_->single_launch_checked = true;
    pace_ = untimed;
  }

  /// All members are one pack, unless the device has less room than when their number was chosen.
  bool run_in_packs(std::span<MemberState* const> members, Index steps, const OnSteps& on_steps) {
    for (Index first = 0; first < std::ssize(members);) {
      const Index left = std::ssize(members) - first;
      Index size = 1;
      try {
        const std::vector<const void*> resident = settle_tables();
        size = kernels::ceil_div(left, kernels::ceil_div(left, most_that_fit(left)));
        if (size < left) tell_of_shrinking(size);
        const OnSteps report = [&](Index done) {
          return !on_steps || on_steps(first * steps + done);
        };
        if (!run_pack(members.subspan(first, size), resident, steps, report)) return false;
        first += size;
      } catch (const cuda::OutOfMemory& error) {
        // No member has changed: a pack's state comes back only after its last step.
        make_do_with_less(size, error);
      }
    }
    return true;
  }

  Index bytes_for(Index members) const {
    return PackLayout(*step_, members).bytes() + (feed_ ? feed_->least_bytes(members) : 0);
  }

  Index most_that_fit(Index members) const {
    const Index room = gpu_.memory.room_for_arena();
    Index fits = 1;
    for (Index too_many = std::min(members, most_members_) + 1; too_many - fits > 1;) {
      const Index middle = (fits + too_many) / 2;
      (bytes_for(middle) <= room ? fits : too_many) = middle;
    }
    return fits;
  }

  /// The tables' addresses on the device, unless they are streamed.
  std::vector<const void*> settle_tables() {
    DeviceMemory& memory = gpu_.memory;
    memory.drop_orphaned_tables();
    if (!feed_) {
      const Index missing = memory.missing_bytes(tables_);
      const Index room = memory.room_for_arena();
      if (static_cast<double>(missing) <= kMostShareForTables * static_cast<double>(room) &&
          missing + bytes_for(1) <= room) {
        return memory.make_resident(tables_, gpu_.stream);
      }
      start_streaming();
    }
    if (bytes_for(1) > memory.room_for_arena()) memory.release();
    return {};
  }

  void start_streaming() {
    feed_.emplace(plan_, tables_, gpu_.pool);
    CudaStep& streamed = gpu_.steps.step_for(feed_->plan());
    gpu_.steps.check(streamed);
    if (streamed.names() != step_->names())
      throw Error("the data does not fit the GPU, and streaming it would change the kernels");
    streamed.single_launch_checked = step_->single_launch_checked;
    step_ = &streamed;
    if (std::exchange(gpu_.told_of_streaming, true)) return;
    gpu_.say({Message::Level::note, "the data does not fit the GPU, so it is streamed"});
  }

  void make_do_with_less(Index failed_size, const cuda::OutOfMemory& error) {
    captured_ = {};
    gpu_.memory.arena.release();
    gpu_.memory.staging.release();
    if (failed_size > 1) {
      most_members_ = failed_size / 2;
    } else if (!feed_) {
      gpu_.memory.release();
      start_streaming();
    } else if (!std::exchange(frugal_, true)) {
      gpu_.memory.release();
    } else {
      throw InputError(fmt::format(
          "{} has no room for even one member ({}); free it, or use a smaller model or train.batch",
          gpu_.info.name, error.what()));
    }
  }

  void tell_of_shrinking(Index size) {
    if (std::exchange(gpu_.told_of_shrinking, true)) return;
    gpu_.say({Message::Level::note,
              fmt::format("the GPU is short of memory, so a pack is cut to {} member{}", size,
                          size == 1 ? "" : "s")});
  }

  bool run_pack(std::span<MemberState* const> members, const std::vector<const void*>& resident,
                Index steps, const OnSteps& on_steps) {
    const Index count = std::ssize(members);
    const PackLayout layout(*step_, count);
    std::vector<kernels::Cursor> cursors(count);
    std::ranges::transform(members, cursors.begin(), &MemberState::cursor);
    const Index ring_room = frugal_ ? 0 : gpu_.memory.room_for_arena() - layout.bytes();
    const Index ring_bytes = feed_ ? feed_->prepare(cursors, ring_room) : 0;
    std::byte* arena = gpu_.memory.arena.reserve(layout.bytes() + ring_bytes);

    try {
      const Addresses addresses{layout.regions(arena),
                                feed_ ? feed_->place(arena + layout.bytes()) : resident};
      if (!step_->single_launch) capture(addresses, {count, layout.workspace(arena), gpu_.stream});
      layout.borrow(members, cursors, gpu_.memory, gpu_.pool, gpu_.stream);
      const bool finished = run_slices(addresses, count, steps, on_steps);
      layout.hand_back(members, gpu_.memory, gpu_.pool, gpu_.stream);
      return finished;
    } catch (...) {
      abandon_queue();
      throw;
    }
  }

  /// Queued work uses buffers that are about to be released or filled again.
  void abandon_queue() const {
    try {
      if (feed_) feed_->finish();
      cuda::synchronize(gpu_.stream);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to tell.
    }
  }

  void capture(const Addresses& addresses, const cuda::Pack& pack) {
    std::vector<kernels::Call> calls;
    bind_plan(step_->plan, addresses, calls);
    const Index generation = gpu_.memory.arena.generation();
    if (captured_.members == pack.members && captured_.generation == generation &&
        captured_.calls == calls)
      return;
    captured_ = {};
    cuda::Graph graph = cuda::capture(gpu_.stream, [&] {
      for (std::size_t i = 0; i < calls.size(); ++i)
        step_->kernels[i]->kernel.enqueue(calls[i], pack);
    });
    if (plan_.mode == Mode::training)
      gpu_.launches_per_step = std::max(gpu_.launches_per_step, cuda::node_count(graph));
    captured_ = {std::move(calls), pack.members, generation, std::move(graph)};
  }

  /// Returns false if it was told to stop.
  bool run_slices(const Addresses& addresses, Index members, Index steps, const OnSteps& on_steps) {
    const Index chunk = feed_ ? feed_->chunk_steps() : steps;
    Index queued = 0;
    Index ended = 0;
    const auto slice_number = [&](Index number) -> Slice& { return slices_[number % 3]; };
    const auto wait_for = [&](Index number) {
      const Slice& slice = slice_number(number);
      cuda::synchronize(slice.end);
      pace_.note(members, slice.steps, cuda::seconds_between(slice.begin, slice.end));
      if (feed_ && number > 0)
        note_wait(cuda::seconds_between(slice_number(number - 1).end, slice.begin));
      ended += slice.steps;
      return on_steps(members * ended);
    };

    Index number = 0;
    for (; queued < steps; ++number) {
      const Index in_chunk = std::min(chunk - queued % chunk, steps - queued);
      if (feed_ && queued % chunk == 0) {
        const Stopwatch watch;
        feed_->supply(queued / chunk, in_chunk, gpu_.stream);
        if (number == 0) note_wait(watch.seconds());
      }
      Slice& slice = slice_number(number);
      slice.steps = pace_.steps(members, in_chunk);
      enqueue(slice, addresses, members);
      queued += slice.steps;
      if (number > 0 && !wait_for(number - 1)) return false;
    }
    return wait_for(number - 1);
  }

  void note_wait(double seconds) {
    if (feed_ && plan_.mode == Mode::training) gpu_.data_wait_seconds += seconds;
  }

  void enqueue(const Slice& slice, const Addresses& addresses, Index members) {
    cuda::record(slice.begin, gpu_.stream);
    if (step_->single_launch) {
      step_->single_launch->enqueue(addresses, members, slice.steps, gpu_.stream);
    } else {
      for (Index step = 0; step < slice.steps; ++step) cuda::launch(captured_.graph, gpu_.stream);
    }
    cuda::record(slice.end, gpu_.stream);
  }

  Gpu& gpu_;
  const Plan& plan_;
  std::vector<Table> tables_;
  CudaStep* step_;
  std::optional<Feed> feed_;
  Captured captured_;
  Pace pace_;
  std::array<Slice, 3> slices_;  ///< One being queued, one running, and the one before it.

  // Lowered when an allocation fails although the memory seemed free.
  Index most_members_ = Index{1} << 40;
  bool frugal_ = false;  ///< Streams one step at a time.
};

}  // namespace

Gpu::Gpu(int number, const cuda::DeviceInfo& device_info, ThreadPool& threads,
         CudaOptions cuda_options, OnMessage on_message)
    : use(std::in_place, number),
      info(device_info),
      pool(threads),
      options(std::move(cuda_options)),
      say(std::move(on_message)),
      steps(info, options, memory, stream, say) {}

std::unique_ptr<Executor> make_cuda_executor(Gpu& gpu, const Plan& plan,
                                             std::vector<Table> tables) {
  return std::make_unique<CudaExecutor>(gpu, plan, std::move(tables));
}

}  // namespace covey::engine
