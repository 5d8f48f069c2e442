// The CPU executor, which goes depth first.
//
// A thread carries one member through a slice of many whole steps, while its weights and the
// thread's own arena stay in cache. Members wait for their next slice in one queue, so that they
// advance together and the threads finish together. Threads that have no member take tiles from the
// large kernels of those that do. Steps that only predict do not depend on each other, so a
// member's are first dealt into parts, which go through the queue like members. Every way runs the
// same tiles, so the choice cannot change a result.
#include "engine/plan/cpu_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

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
constexpr Index kFlopsWorthAPart = 50'000'000;   ///< Less would not repay an arena.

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
        scratches_(pool.size()),
        scratch_bytes_(most_bytes(plan, &cpu::Kernel::scratch_bytes)),
        shared_bytes_(most_bytes(plan, &cpu::Kernel::shared_bytes)) {
    for (const Operation& operation : plan.operations) {
      kernels_.push_back({cpu::choose(operation.call), worth_sharing(operation.call)});
      step_flops_ += kernels::flops(operation.call) + kFlopsPerCall;
    }
  }

  bool run(std::span<MemberState* const> members, Index steps, const OnSteps& on_steps) override {
    for (MemberState* member : members) check_regions(*member, plan_);
    if (members.empty() || steps <= 0) return true;

    Queue queue;
    const Index parts = parts_for(std::ssize(members), steps);
    std::deque<kernels::Cursor> later_parts;
    for (MemberState* member : members) {
      for (Index part = 0; part < parts; ++part) {
        const Index first = steps * part / parts;
        kernels::Cursor& cursor =
            part == 0 ? member->cursor : later_parts.emplace_back(member->cursor);
        cursor.step += first;
        queue.waiting.push_back({member, &cursor, steps * (part + 1) / parts - first});
        read_ahead_.begin(cursor);
      }
    }

    while (!queue.waiting.empty() && !queue.stopped) {
      queue.servers = std::min<Index>(std::ssize(queue.waiting), pool_.size());
      queue.serving = queue.servers;
      queue.regrouping = false;
      pool_.for_each(queue.servers, [&](Index server, int thread) {
        serve(queue, {.number = server, .thread = thread}, on_steps);
      });
    }
    if (queue.stopped) return false;
    for (MemberState* member : members) member->cursor.step += steps - steps / parts;
    return true;
  }

  void rest() override {
    for (Workspace& workspace : workspaces_) workspace.arena.reset();
  }

 private:
  struct ChosenKernel {
    cpu::Kernel kernel;
    bool worth_sharing;
  };

  /// One server's memory, which it allocates when it first needs it.
  struct Workspace {
    std::optional<io::Pages> arena;  ///< What passes share, temporaries, then gradients.
    std::vector<kernels::Call> calls;
  };

  /// A thread that carries members. Number 0 is the caller, which alone reports.
  struct Server {
    Index number = 0;
    int thread = 0;
  };

  struct Queue {
    struct Entry {
      MemberState* member;
      kernels::Cursor* cursor;  ///< The member's own, or that of a later part.
      Index steps_left;
    };
    std::mutex mutex;
    std::deque<Entry> waiting;
    Index member_steps = 0;
    Index servers = 0;
    double waited = 0;        ///< Seconds that the device has not been told of.
    bool regrouping = false;  ///< The caller has run out of members, and must be given another.
    std::atomic<Index> serving = 0;
    std::atomic<bool> stopped = false;
  };

  /// Into how many parts each member's steps are dealt. Each server takes an arena that the pack's
  /// size did not count on, so they are as few as the memory asks.
  Index parts_for(Index members, Index steps) const {
    if (plan_.mode != Mode::evaluation) return 1;
    const Index wanted =
        std::min({pool_.size() / members, steps, steps * step_flops_ / kFlopsWorthAPart});
    if (wanted <= 1) return 1;
    const Index arenas = io::free_memory() / 4 / (shared_bytes_ + plan_.working_bytes() + 1);
    return std::clamp<Index>(arenas / members, 1, wanted);
  }

  void serve(Queue& queue, Server server, const OnSteps& on_steps) {
    const Index slice = std::max<Index>(kFlopsPerSlice / step_flops_, 1);
    std::unique_lock lock(queue.mutex);
    try {
      while (!queue.waiting.empty() && !queue.regrouping && !queue.stopped) {
        Queue::Entry entry = queue.waiting.front();
        queue.waiting.pop_front();
        const Index steps = std::min(slice, entry.steps_left);
        lock.unlock();
        const double waited = run_slice(queue, entry, steps, server);
        lock.lock();
        queue.member_steps += steps;
        if (plan_.mode == Mode::training)
          queue.waited += waited / static_cast<double>(queue.servers);
        if (server.number == 0) report(queue, lock, on_steps);
        entry.steps_left -= steps;
        if (entry.steps_left > 0) queue.waiting.push_back(entry);
      }
    } catch (...) {
      queue.stopped = true;
      throw;
    }
    if (server.number == 0) queue.regrouping = true;
    if (--queue.serving == 0) waited_ += std::exchange(queue.waited, 0);
  }

  void report(Queue& queue, std::unique_lock<std::mutex>& lock, const OnSteps& on_steps) {
    waited_ += std::exchange(queue.waited, 0);
    if (!on_steps) return;
    const Index done = queue.member_steps;
    lock.unlock();
    if (!on_steps(done)) queue.stopped = true;
    lock.lock();
  }

  std::byte* scratch_of(int thread) {
    std::optional<cpu::Buffer>& scratch = scratches_[thread];
    return (scratch ? *scratch : scratch.emplace(scratch_bytes_)).data();
  }

  void bind_entry(const Queue::Entry& entry, Workspace& workspace) {
    if (!workspace.arena) workspace.arena.emplace(shared_bytes_ + plan_.working_bytes());
    Addresses addresses =
        host_addresses(plan_, *entry.member, workspace.arena->data() + shared_bytes_, tables_);
    addresses.regions[Storage::cursor] = {entry.cursor};
    bind_plan(plan_, addresses, workspace.calls);
  }

  /// Returns the seconds that it waited for rows.
  double run_slice(const Queue& queue, const Queue::Entry& entry, Index steps, Server server) {
    Workspace& workspace = workspaces_[server.number];
    bind_entry(entry, workspace);
    const std::vector<kernels::Call>& calls = workspace.calls;
    const cpu::Memory memory{scratch_of(server.thread), workspace.arena->data()};
    const cpu::FlushDenormals flush;
    double waited = 0;
    for (Index step = 0; step < steps; ++step) {
      waited += read_ahead_.await(*entry.cursor);
      for (std::size_t i = 0; i < calls.size(); ++i) {
        const cpu::Kernel& kernel = kernels_[i].kernel;
        if (kernels_[i].worth_sharing && queue.serving < pool_.size()) {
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
  std::vector<Workspace> workspaces_;                  ///< By server.
  std::vector<std::optional<cpu::Buffer>> scratches_;  ///< By thread.
  Index scratch_bytes_;
  Index shared_bytes_;
  std::vector<ChosenKernel> kernels_;
  Index step_flops_ = 0;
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

bool worth_sharing(const kernels::Call& call) { return kernels::flops(call) >= kFlopsWorthSharing; }

Addresses host_addresses(const Plan& plan, MemberState& member, std::byte* arena,
                         const std::vector<Table>& tables) {
  Addresses addresses;
  const auto regions = member.regions();
  for (std::size_t i = 0; i < kRegionCount; ++i)
    addresses.regions[static_cast<Storage>(i)] = {regions[static_cast<Storage>(i)].data()};
  addresses.regions[Storage::temporary] = {arena};
  addresses.regions[Storage::gradients] = {arena + plan.bytes[Storage::temporary]};
  for (const Table& table : tables) addresses.tables.push_back(table.data.get());
  return addresses;
}

std::unique_ptr<Device> make_cpu_device(ThreadPool& pool) {
  return std::make_unique<CpuDevice>(pool);
}

}  // namespace covey::engine
