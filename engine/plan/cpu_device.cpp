// The CPU executor, which goes depth first.
//
// A thread carries one member through a slice of many whole steps, while its weights and the
// thread's own arena stay in cache. Members wait for their next slice in one queue, so that they
// advance together and the threads finish together. When members are fewer than threads and their
// kernels are large, members go one at a time instead, and the threads share each kernel's tiles.
// Both ways run the same tiles, so the choice cannot change a result.
#include "engine/plan/cpu_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "engine/plan/read_ahead.h"
#include "io/machine.h"
#include "io/pages.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/flush.h"

namespace covey::engine {
namespace {

namespace cpu = kernels::cpu;

constexpr Index kFlopsPerSlice = 1'000'000'000;  ///< Some milliseconds.
constexpr Index kFlopsPerCall = 5'000;           ///< What any call costs, however little it does.
constexpr Index kFlopsWorthSharing = 200'000;    ///< Less would not repay waking the threads.

/// The most that any of the plan's kernels needs of one kind of memory.
Index most_bytes(const Plan& plan, Index cpu::Kernel::* kind) {
  Index most = 0;
  for (const Operation& operation : plan.operations)
    most = std::max(most, cpu::choose(operation.call).*kind);
  return kernels::round_up(most, kArenaAlignment);
}

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Plan& plan, std::vector<Table> tables, ThreadPool& pool, double& waited)
      : plan_(plan),
        tables_(std::move(tables)),
        read_ahead_(plan, tables_),
        pool_(pool),
        waited_(waited),
        workspaces_(pool.size()),
        scratch_bytes_(most_bytes(plan, &cpu::Kernel::scratch_bytes)),
        shared_bytes_(most_bytes(plan, &cpu::Kernel::shared_bytes)) {
    for (const Operation& operation : plan.operations) {
      const cpu::Kernel kernel = cpu::choose(operation.call);
      const Index flops = kernels::flops(operation.call) + kFlopsPerCall;
      const Index tiles = std::ranges::max(kernel.passes, {}, &cpu::Pass::tiles).tiles;
      const Index sharers = flops < kFlopsWorthSharing ? 1 : std::min<Index>(tiles, pool.size());
      kernels_.push_back({kernel, sharers > 1});
      step_flops_ += flops;
      shared_step_flops_ += flops / sharers;
    }
  }

  bool run(std::span<MemberState* const> members, Index steps, const OnSteps& on_steps) override {
    Queue queue;
    for (MemberState* member : members) {
      check_regions(*member, plan_);
      if (steps > 0) queue.waiting.push_back({member, steps});
      read_ahead_.begin(member->cursor);
    }
    const Index count = std::ssize(members);
    if (count < pool_.size() && count * shared_step_flops_ < step_flops_) {
      serve(queue, {.thread = 0, .shares_tiles = true}, on_steps);
      waited_ += queue.waited;
    } else {
      const Index servers = std::clamp<Index>(count, 1, pool_.size());
      pool_.for_each(servers, [&](Index /*index*/, int thread) {
        serve(queue, {.thread = thread}, on_steps);
      });
      waited_ += queue.waited / static_cast<double>(servers);
    }
    return !queue.stopped;
  }

  void rest() override {
    for (Workspace& workspace : workspaces_) workspace.arena.reset();
  }

 private:
  struct ChosenKernel {
    cpu::Kernel kernel;
    bool worth_sharing;
  };

  /// One thread's memory, which that thread allocates when it first needs it.
  struct Workspace {
    std::optional<cpu::Buffer> scratch;
    std::optional<io::Pages> arena;  ///< What passes share, temporaries, then gradients.
    std::vector<kernels::Call> calls;
  };

  struct Server {
    int thread = 0;
    bool shares_tiles = false;
  };

  struct Queue {
    struct Entry {
      MemberState* member;
      Index steps_left;
    };
    std::mutex mutex;
    std::deque<Entry> waiting;
    Index member_steps = 0;
    double waited = 0;  ///< Seconds, of all threads together.
    std::atomic<bool> stopped = false;
  };

  void serve(Queue& queue, Server server, const OnSteps& on_steps) {
    const Index slice = std::max<Index>(kFlopsPerSlice / step_flops_, 1);
    std::unique_lock lock(queue.mutex);
    try {
      while (!queue.waiting.empty() && !queue.stopped) {
        const auto [member, steps_left] = queue.waiting.front();
        queue.waiting.pop_front();
        const Index steps = std::min(slice, steps_left);
        const Index done_before = queue.member_steps;
        lock.unlock();
        const double waited = run_slice(*member, steps, server);
        if (server.thread == 0 && on_steps && !on_steps(done_before + steps)) queue.stopped = true;
        lock.lock();
        queue.member_steps += steps;
        if (plan_.mode == Mode::training) queue.waited += waited;
        if (steps_left > steps) queue.waiting.push_back({member, steps_left - steps});
      }
    } catch (...) {
      queue.stopped = true;
      throw;
    }
  }

  std::byte* scratch_of(int thread) {
    std::optional<cpu::Buffer>& scratch = workspaces_[thread].scratch;
    return (scratch ? *scratch : scratch.emplace(scratch_bytes_)).data();
  }

  const std::vector<kernels::Call>& bind_member(MemberState& member, int thread) {
    Workspace& workspace = workspaces_[thread];
    if (!workspace.arena) workspace.arena.emplace(shared_bytes_ + plan_.working_bytes());
    std::byte* arena = workspace.arena->data() + shared_bytes_;
    Addresses addresses;
    const auto regions = member.regions();
    for (std::size_t i = 0; i < kRegionCount; ++i) {
      addresses.regions[static_cast<Storage>(i)] = {regions[static_cast<Storage>(i)].data()};
    }
    addresses.regions[Storage::temporary] = {arena};
    addresses.regions[Storage::gradients] = {arena + plan_.bytes[Storage::temporary]};
    for (const Table& table : tables_) addresses.tables.push_back(table.data.get());
    bind_plan(plan_, addresses, workspace.calls);
    return workspace.calls;
  }

  /// Returns the seconds that it waited for rows.
  double run_slice(MemberState& member, Index steps, Server server) {
    const std::vector<kernels::Call>& calls = bind_member(member, server.thread);
    const cpu::Memory memory{scratch_of(server.thread), workspaces_[server.thread].arena->data()};
    const cpu::FlushDenormals flush;
    double waited = 0;
    for (Index step = 0; step < steps; ++step) {
      waited += read_ahead_.await(member.cursor);
      for (std::size_t i = 0; i < calls.size(); ++i) {
        const cpu::Kernel& kernel = kernels_[i].kernel;
        if (server.shares_tiles && kernels_[i].worth_sharing) {
          for (const cpu::Pass& pass : kernel.passes) share_tiles(pass, calls[i], memory.shared);
        } else {
          kernel.run(calls[i], memory);
        }
      }
    }
    return waited;
  }

  void share_tiles(const cpu::Pass& pass, const kernels::Call& call, std::byte* shared) {
    const auto run_tile = [&](Index tile, int thread) {
      const cpu::FlushDenormals flush;
      pass.run(call, tile, {scratch_of(thread), shared});
    };
    pool_.for_each(pass.tiles,
                   std::cref(run_tile));  // By reference, so that it is not allocated.
  }

  const Plan& plan_;
  std::vector<Table> tables_;
  ReadAhead read_ahead_;
  ThreadPool& pool_;
  double& waited_;
  std::vector<Workspace> workspaces_;
  Index scratch_bytes_;
  Index shared_bytes_;
  std::vector<ChosenKernel> kernels_;
  Index step_flops_ = 0;
  Index shared_step_flops_ = 0;  ///< On the busiest thread, when tiles are shared.
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(ThreadPool& pool) : pool_(pool) {}

  std::string description() const override {
    return fmt::format("cpu ({}, {}, {} thread{})", io::processor_name(), cpu::target(),
                       pool_.size(), pool_.size() == 1 ? "" : "s");
  }

  Index pack_bytes(const Plan& plan, Index members) const override {
    const Index working = plan.working_bytes() + most_bytes(plan, &cpu::Kernel::shared_bytes);
    return members * plan.state_bytes() + std::min(members, width()) * working +
           width() * most_bytes(plan, &cpu::Kernel::scratch_bytes);
  }

  /// The rest is for what a run keeps beside its packs, such as each member's best weights.
  Index free_bytes() const override { return io::free_memory() / 2; }

  bool is_host() const override { return true; }
  Index width() const override { return pool_.size(); }
  double data_wait_seconds() const override { return waited_; }

  std::vector<std::string> kernel_names(const Plan& plan) const override {
    std::vector<std::string> names;
    names.reserve(plan.operations.size());
    for (const Operation& operation : plan.operations)
      names.emplace_back(kernels::name(operation.call));
    return names;
  }

  std::unique_ptr<Executor> load(const Plan& plan, const std::vector<Table>& tables) override {
    return std::make_unique<CpuExecutor>(plan, tables, pool_, waited_);
  }

  std::vector<kernels::cases::KernelReport> check_kernels() override {
    return kernels::cases::check_all([](const kernels::Call& call, Index members) {
      const cpu::FlushDenormals flush;
      for (Index member = 0; member < members; ++member) cpu::run(kernels::at_member(call, member));
    });
  }

 private:
  ThreadPool& pool_;
  double waited_ = 0;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(ThreadPool& pool) {
  return std::make_unique<CpuDevice>(pool);
}

}  // namespace covey::engine
