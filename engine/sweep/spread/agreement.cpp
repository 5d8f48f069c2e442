// Comparing the workers.
#include "engine/sweep/spread/agreement.h"

#include <covey/version.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "engine/ops/ops.h"
#include "io/checksum.h"
#include "io/machine.h"
#include "kernels/cpu/cpu.h"

namespace covey::engine {
namespace {

constexpr std::size_t kMostDifferencesShown = 6;
constexpr const char* kNetworksTerm = "the networks' checksum";  ///< It sorts last.

std::vector<int> affinity_mask() {
  std::array<cpu_set_t, 16> mask{};  // One set covers only 1,024 cores.
  std::vector<int> cores;
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return cores;
  for (int core = 0; core < std::ssize(mask) * CPU_SETSIZE; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data())) cores.push_back(core);
  }
  return cores;
}

/// Ranks share cores if their masks overlap. A quota is taken to be for all those of a host.
Seat seat_among(std::span<const Hello> hellos, const std::vector<std::size_t>& neighbours,
                std::size_t rank) {
  const Hello& own = hellos[rank];
  const bool has_quota = own.allowed_cores != std::ssize(own.cores);
  Seat seat{.count = static_cast<int>(neighbours.size())};
  int rivals = 0;
  int rivals_before = 0;
  for (const std::size_t other : neighbours) {
    const bool is_rival = has_quota || std::ranges::any_of(hellos[other].cores, [&](int core) {
                            return std::ranges::binary_search(own.cores, core);
                          });
    seat.index += other < rank ? 1 : 0;
    rivals += is_rival ? 1 : 0;
    rivals_before += is_rival && other < rank ? 1 : 0;
  }
  // The first few get what does not divide.
  seat.threads =
      std::max((own.allowed_cores + rivals - 1 - rivals_before) / std::max(rivals, 1), 1);
  return seat;
}

std::uint64_t add_text(std::string_view text, std::uint64_t sum) {
  return io::checksum(std::as_bytes(std::span(text)), sum);
}

}  // namespace

Hello own_hello() {
  utsname system{};
  uname(&system);
  std::vector<std::string> targets = kernels::cpu::targets();
  targets.erase(targets.begin(), std::ranges::find(targets, kernels::cpu::target()));
  return {.version = fmt::format("covey {} for {}", version(), std::data(system.machine)),
          .targets = std::move(targets),
          .cores = affinity_mask(),
          .allowed_cores = io::allowed_cores()};
}

Seating seat_ranks(std::span<const Hello> hellos, std::span<const std::string> hosts,
                   std::span<const std::string> names) {
  std::vector<std::string> common = hellos.front().targets;
  std::map<std::string_view, std::vector<std::size_t>> by_host;
  for (std::size_t rank = 0; rank < hellos.size(); ++rank) {
    const Hello& hello = hellos[rank];
    require(hello.version == hellos.front().version,
            "{} runs {}, but {} runs {}; start the same build on every rank", names[rank],
            hello.version, names.front(), hellos.front().version);
    std::erase_if(common, [&](const auto& each) {
      return std::ranges::find(hello.targets, each) == hello.targets.end();
    });
    require(!common.empty(),
            "{} has the vector targets {}, and none of them serves all the ranks before it",
            names[rank], fmt::join(hello.targets, ", "));
    by_host[hosts[rank]].push_back(rank);
  }

  Seating seating{.target = common.front()};
  for (std::size_t rank = 0; rank < hellos.size(); ++rank)
    seating.seats.push_back(seat_among(hellos, by_host[hosts[rank]], rank));

  const auto has_better = [&](const Hello& hello) { return hello.targets[0] != seating.target; };
  const auto better = std::ranges::find_if(hellos, has_better);
  if (better == hellos.end()) return seating;
  const auto lesser = std::ranges::find_if_not(hellos, [&](const Hello& hello) {
    return std::ranges::count(hello.targets, better->targets[0]) > 0;
  });
  seating.warning = fmt::format(
      "{} lacks {}, which {} has, so every rank uses {}; the weights are those of a run with {}",
      names[lesser - hellos.begin()], better->targets[0], names[better - hellos.begin()],
      seating.target, seating.target);
  return seating;
}

TargetInUse::TargetInUse(const std::string& target) {
  if (target == kernels::cpu::target()) return;
  before_ = kernels::cpu::target();
  kernels::cpu::use_target(target);
}

TargetInUse::~TargetInUse() {
  if (!before_.empty()) kernels::cpu::use_target(before_);
}

Ready readiness_of(const Job& job, const Runtime& runtime) {
  const Device& device = runtime.device();
  Ready ready{
      .device = device.description(), .model = device.model(), .warnings = runtime.warnings()};
  std::uint64_t sum = 0;
  for (const auto& program : job.programs.all()) {
    ready.filling_packs.push_back(device.filling_pack(program->plan));
    for (const std::string& name : device.kernel_names(program->plan)) sum = add_text(name, sum);
  }
  ready.kernels = io::to_hex(add_text(device.library_versions(), sum));
  return ready;
}

Terms terms_of(const Job& job) {
  Terms terms = job.spec.terms();
  terms["model.name"] = job.model.name;
  if (job.only) terms["--only"] = job.only->text();
  for (const auto& [split, checksum] : job.data.checksums)
    terms["the checksum of " + key_of_checksum(split)] = checksum.text();
  std::uint64_t sum = 0;
  // Two builds of one version may still differ in a model's code.
  for (const auto& program : job.programs.all()) {
    for (const Operation& operation : program->plan.operations) {
      const kernels::Call& call = operation.call;
      sum = add_text(fmt::format("{} {}", kernels::name(call), kernels::flops(call)), sum);
    }
  }
  terms[kNetworksTerm] = io::to_hex(sum);
  return terms;
}

void check_terms(std::span<const Ready> workers, std::span<const std::string> names) {
  const Terms& ours = workers.front().terms;
  for (std::size_t worker = 1; worker < workers.size(); ++worker) {
    const Terms& theirs = workers[worker].terms;
    if (theirs == ours) continue;
    Terms both = ours;
    both.insert(theirs.begin(), theirs.end());
    std::vector<std::string> lines;
    for (const auto& term : both) {
      const std::string& name = term.first;
      const auto in = [&](const Terms& terms) {
        return terms.contains(name) ? terms.at(name) : "not set";
      };
      // The networks follow from all else, so they are news only if nothing else differs.
      if (in(theirs) == in(ours) || (name == kNetworksTerm && !lines.empty())) continue;
      const std::string line =
          fmt::format("{} is {} there, but {} on rank 0", name, in(theirs), in(ours));
      lines.insert(name.starts_with("the ") ? lines.begin() : lines.end(), line);
    }
    lines.resize(std::min(lines.size(), kMostDifferencesShown));
    throw InputError(
        fmt::format("{} does not agree with {}:\n  {}\nEvery rank needs the same spec and data.",
                    names[worker], names.front(), fmt::join(lines, "\n  ")));
  }
}

std::string promise_across(std::span<const Ready> workers, std::span<const std::string> names) {
  const Ready& ours = workers.front();
  for (std::size_t worker = 1; worker < workers.size(); ++worker) {
    const Ready& theirs = workers[worker];
    if (theirs.model == ours.model && theirs.kernels == ours.kernels) continue;
    const std::string difference =
        theirs.model == ours.model
            ? fmt::format("{} has other kernels or versions of cuDNN and cuBLAS than {}",
                          names[worker], names.front())
            : fmt::format("the devices differ: {} for {}, but {} for {}", ours.model, names.front(),
                          theirs.model, names[worker]);
    return difference +
           ". Each member still gets the weights that it would get alone on the device that "
           "trains it. But which device that is depends on timing, so a second run may give other "
           "digests; trained_by in run.json has each member's";
  }
  return "";
}

}  // namespace covey::engine
