// Cutting training into laps, each with its readings of the machine.
#include "engine/train/health.h"

#include <fmt/core.h>

#include <utility>

namespace covey::engine {
namespace {

constexpr double kLapSeconds = 1;
/// So many are kept from the start, when the machine was still cool, and as many from the end.
constexpr std::ptrdiff_t kLapsKept = 300;
/// More than a drop takes to be found, since that warning says more.
constexpr int kThrottledLaps = 30;

std::string rate_text(double rate) {
  return rate < 100 ? fmt::format("{:.3g}", rate) : fmt::format("{:.0f}", rate);
}

}  // namespace

HealthWatch::HealthWatch(Device& device, ReadCounters read)
    : device_(device), read_(std::move(read)) {}

void HealthWatch::expect(const Plan& plan, Index members) {
  if (plan_ == &plan && members_ == members) return;
  plan_ = &plan;
  members_ = members;
  open_ = {};
  laps_.clear();
  counters_.reset();
}

std::optional<std::string> HealthWatch::count(double samples, double seconds) {
  open_.samples += samples;
  open_.seconds += seconds;
  if (open_.seconds < kLapSeconds || device_.told_of_slowdown) return std::nullopt;
  close_lap();

  const std::optional<Slowdown> found = find_slowdown(laps_);
  if (!found) return warn_of_throttling();
  device_.told_of_slowdown = true;
  return fmt::format(
      "training has slowed on {}: throughput fell from {} to {} samples a second, and has stayed "
      "there for {:.0f} s; {}. Results are not affected",
      device_.description(), rate_text(found->usual), rate_text(found->now), found->seconds,
      found->cause.empty() ? "no cause could be read" : found->cause);
}

/// A GPU that says it is held down needs no faster stretch to compare with, which short packs lack.
std::optional<std::string> HealthWatch::warn_of_throttling() {
  if (throttled_laps_ < kThrottledLaps) return std::nullopt;
  device_.told_of_slowdown = true;
  return fmt::format(
      "training is slowed on {}: the GPU has been throttled by {} for {} s or more. Results are "
      "not affected",
      device_.description(), is_hot_ ? "heat" : "its hardware", throttled_laps_);
}

/// The first lap is left out. It warms the caches, and spares short packs any reading.
void HealthWatch::close_lap() {
  Lap lap = std::exchange(open_, {});
  const io::CoreCounters now = read_();
  const std::optional<io::CoreCounters> before = std::exchange(counters_, now);
  const double waited_before = std::exchange(data_wait_, device_.data_wait_seconds());
  lap.gpu = device_.gpu_vitals();
  is_hot_ = lap.gpu && lap.gpu->hot;
  throttled_laps_ = is_hot_ || (lap.gpu && lap.gpu->braked) ? throttled_laps_ + 1 : 0;
  if (!before) return;

  const auto per_second = [&](double io::CoreCounters::* counter) {
    return (now.*counter - (*before).*counter) / (now.seconds - before->seconds);
  };
  lap.data_wait = (data_wait_ - waited_before) / lap.seconds;
  lap.running = per_second(&io::CoreCounters::running);
  lap.queued = per_second(&io::CoreCounters::queued);
  lap.throttled = per_second(&io::CoreCounters::throttled);
  lap.stolen = per_second(&io::CoreCounters::stolen);
  lap.allowed_cores = now.allowed;
  lap.megahertz = now.megahertz;
  if (std::ssize(laps_) == 2 * kLapsKept) laps_.erase(laps_.begin() + kLapsKept);
  laps_.push_back(lap);
}

}  // namespace covey::engine
