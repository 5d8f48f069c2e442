// Finding a slowdown. The latest laps are held against the best earlier stretch of the same length.
#include "engine/train/slowdown.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>
#include <vector>

namespace covey::engine {
namespace {

using Laps = std::span<const Lap>;
using kernels::cuda::GpuVitals;

struct SlowdownRule {
  double drop;     ///< The least share of the throughput that is lost ...
  double seconds;  ///< ... and for how long.
  bool needs_cause;
};

/// The speed of a shared machine wanders, so a drop with no cause must be deeper or last longer.
constexpr std::array kSlowdownRules{SlowdownRule{0.2, 15, true}, SlowdownRule{0.45, 20, false},
                                    SlowdownRule{0.25, 120, false}};

constexpr std::size_t kFewestSlowLaps = 4;
constexpr std::size_t kFewestUsualLaps = 3;
/// The first stretch may be this much shorter than the rule's, so that an early drop is seen.
constexpr double kShortestUsualShare = 0.25;
/// The share by which a reading must change, to count as a cause.
constexpr double kTellingChange = 0.1;

double rate_of(const Lap& lap) { return lap.samples / lap.seconds; }

/// Without the slowest and the fastest fifth of three laps or more.
double rate_of(Laps laps) {
  std::vector<Lap> sorted(laps.begin(), laps.end());
  std::ranges::sort(sorted, {}, [](const Lap& lap) { return rate_of(lap); });
  const std::size_t outliers = std::max<std::size_t>(laps.size() / 5, 1);
  Lap total;
  for (const Lap& lap : std::span(sorted).subspan(outliers, laps.size() - 2 * outliers)) {
    total.seconds += lap.seconds;
    total.samples += lap.samples;
  }
  return rate_of(total);
}

/// How many laps, from the first, make that many seconds; 0 if all do not. A long lap may be a
/// suspension, so none counts for so much that fewer than `fewest` would do.
template <class Iterator>
std::size_t laps_lasting(Iterator first, const Iterator& end, double seconds, std::size_t fewest) {
  const double longest = seconds / (static_cast<double>(fewest) - 0.5);
  for (std::size_t count = 1; first != end; ++first, ++count) {
    seconds -= std::min(first->seconds, longest);
    if (seconds <= 0) return count;
  }
  return 0;
}

/// Empty if there are too few laps to tell.
Laps best_stretch(Laps laps, double seconds) {
  const auto front = [&](double length) {
    return laps.first(laps_lasting(laps.begin(), laps.end(), length, kFewestUsualLaps));
  };
  Laps best = front(seconds);
  if (best.empty()) return front(seconds * kShortestUsualShare).empty() ? Laps() : laps;
  for (Laps next = best; !next.empty(); next = front(seconds)) {
    if (rate_of(next) > rate_of(best)) best = next;
    laps = laps.subspan(next.size());
  }
  return best;
}

/// The medians of a reading, in the usual laps and in the slow ones.
struct Change {
  double before;
  double now;

  bool fell() const { return now > 0 && now < before * (1 - kTellingChange); }
  bool rose() const { return now - before > kTellingChange; }
};

class Comparison {
 public:
  Comparison(Laps usual, Laps slow) : usual_(usual), slow_(slow) {}

  Change operator()(double Lap::* reading) const { return of(reading); }

  template <class T>
  Change operator()(T GpuVitals::* reading) const {
    return of([=](const Lap& lap) { return lap.gpu.value_or(GpuVitals{}).*reading; });
  }

 private:
  Change of(const std::function<double(const Lap&)>& read) const {
    const auto median = [&](Laps laps) {
      std::vector<double> values(laps.size());
      std::ranges::transform(laps, values.begin(), read);
      std::ranges::sort(values);
      return values[values.size() / 2];
    };
    return {median(usual_), median(slow_)};
  }

  Laps usual_;
  Laps slow_;
};

std::string gpu_cause(const Comparison& change) {
  std::vector<std::string> facts;
  if (change(&GpuVitals::hot).now > 0) {
    const double celsius = change(&GpuVitals::celsius).now;
    facts.push_back(celsius > 0 ? fmt::format("the GPU is throttled by heat, at {:.0f} C", celsius)
                                : "the GPU is throttled by heat");
  }
  if (change(&GpuVitals::braked).now > 0)
    facts.emplace_back("the GPU is throttled by its hardware, so check its power supply");

  const bool core = change(&GpuVitals::megahertz).fell();
  const Change clock = change(core ? &GpuVitals::megahertz : &GpuVitals::memory_megahertz);
  if (clock.fell()) {
    // A healthy GPU often gives these two reasons, so they count only beside a clock that fell.
    const std::string_view why = change(&GpuVitals::power_capped).now > 0 ? " at its power limit"
                                 : change(&GpuVitals::clocks_set).now > 0 ? " by a setting"
                                                                          : "";
    facts.push_back(fmt::format("the GPU's {}clock fell from {:.0f} to {:.0f} MHz{}",
                                core ? "" : "memory ", clock.before, clock.now, why));
  }
  return fmt::format("{}", fmt::join(facts, ", and "));
}

std::string cores_cause(const Comparison& change, bool on_gpu) {
  const Change cores = change(&Lap::running);
  const auto with_cores = [&](std::string_view cause) {
    return fmt::format("{} (covey gets {:.1f} cores, down from {:.1f})", cause, cores.now,
                       cores.before);
  };
  if (cores.fell() && change(&Lap::throttled).rose())
    return with_cores("the cgroup is throttled to its CPU quota");
  if (const Change allowed = change(&Lap::allowed_cores); cores.fell() && allowed.fell()) {
    return fmt::format("the cores that covey is allowed were cut from {:.0f} to {:.0f}",
                       allowed.before, allowed.now);
  }
  if (cores.fell() && change(&Lap::queued).rose())
    return with_cores("other processes are taking the cores");
  if (const Change stolen = change(&Lap::stolen); stolen.rose()) {
    return fmt::format("the hypervisor gives {:.0f}% of the cores' time to other machines",
                       100 * stolen.now);
  }
  // The thread that drives a GPU mostly waits for it, so its CPU time tells nothing.
  return cores.fell() && !on_gpu ? with_cores("the process keeps being stopped or blocked") : "";
}

/// Waiting for data comes first, since it also idles the cores and lowers the clocks.
std::string cause_of(Laps usual, Laps slow) {
  const Comparison change(usual, slow);
  if (const Change wait = change(&Lap::data_wait); wait.rose())
    return fmt::format("steps are waiting for data {:.0f}% of the time", 100 * wait.now);
  if (std::string cause = gpu_cause(change); !cause.empty()) return cause;
  if (std::string cause = cores_cause(change, slow.back().gpu.has_value()); !cause.empty())
    return cause;
  const Change clock = change(&Lap::megahertz);
  if (slow.back().gpu || !clock.fell()) return "";
  return fmt::format("the CPU frequency fell from {:.0f} to {:.0f} MHz", clock.before, clock.now);
}

std::optional<Slowdown> slowdown_by(const SlowdownRule& rule, Laps laps) {
  const Laps slow =
      laps.last(laps_lasting(laps.rbegin(), laps.rend(), rule.seconds, kFewestSlowLaps));
  const Laps usual = best_stretch(laps.first(laps.size() - slow.size()), rule.seconds);
  if (slow.empty() || usual.empty()) return std::nullopt;

  Slowdown found{.usual = rate_of(usual), .now = rate_of(slow)};
  const double limit = found.usual * (1 - rule.drop);
  const auto is_fast = [&](const Lap& lap) { return rate_of(lap) > limit; };
  if (found.now > limit || is_fast(slow.front()) || is_fast(slow.back()) ||
      std::ranges::count_if(slow, is_fast) > std::ssize(slow) / 5)
    return std::nullopt;

  for (const Lap& lap : slow) found.seconds += lap.seconds;
  found.cause = cause_of(usual, slow);
  if (rule.needs_cause && found.cause.empty()) return std::nullopt;
  return found;
}

}  // namespace

std::optional<Slowdown> find_slowdown(Laps laps) {
  for (const SlowdownRule& rule : kSlowdownRules) {
    if (std::optional<Slowdown> found = slowdown_by(rule, laps)) return found;
  }
  return std::nullopt;
}

}  // namespace covey::engine
