// Finding a GPU that can be used, or the reason why there is none.
#include "engine/plan/device_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "engine/ops/ops.h"
#include "engine/plan/cpu_device.h"

namespace covey::engine {
namespace {

/// The numbers of "cuda:0,1", or none for any GPU.
std::vector<int> gpu_numbers(const std::string& name) {
  if (name == "auto" || name == "cuda") return {};
  constexpr std::string_view kPrefix = "cuda:";
  std::vector<int> numbers;
  const char* const last = name.data() + name.size();
  const char* next = name.starts_with(kPrefix) ? name.data() + kPrefix.size() : last;
  for (;;) {
    int number = -1;
    next = std::from_chars(next, last, number).ptr;
    require(number >= 0 && (next == last || *next == ','),
            "unknown device \"{}\"; expected auto, cpu, cuda, cuda:N or a list such as cuda:0,1",
            name);
    require(std::ranges::count(numbers, number) == 0, "device {}: GPU {} is named twice", name,
            number);
    numbers.push_back(number);
    if (next++ == last) return numbers;
  }
}

std::string gpu_name(int number) { return fmt::format("cuda:{}", number); }

/// Those of `wanted`, or of all if that is empty, that this build can use. Notes why not the rest.
std::vector<int> usable_gpus(std::vector<int> wanted, const kernels::cuda::Devices& found,
                             std::vector<std::string>& obstacles) {
  const int count = static_cast<int>(found.visible.size());
  if (count == 0) {
    obstacles.push_back(found.missing);
    return {};
  }
  const bool is_list = wanted.size() > 1;
  if (wanted.empty()) {
    wanted.resize(count);
    std::iota(wanted.begin(), wanted.end(), 0);
  }
  std::vector<int> usable;
  for (const int number : wanted) {
    if (number >= count) {
      obstacles.push_back(fmt::format("there is no {}; {} visible, numbered from 0",
                                      is_list ? gpu_name(number) : "such GPU",
                                      count == 1 ? "1 is" : fmt::format("{} are", count)));
    } else if (const std::string& why = found.visible[number].unusable; !why.empty()) {
      obstacles.push_back(fmt::format("cuda:{} cannot be used: {}", number, why));
    } else {
      usable.push_back(number);
    }
  }
  return usable;
}

/// What the first rank of a host says if its ranks and its GPUs do not pair off; otherwise "".
std::string mismatch_of(const Seat& seat, int gpus, bool listed) {
  if (seat.index > 0) return "";
  if (gpus < seat.count) {
    return fmt::format(
        "{} ranks on one host have {} GPU{} to choose from, so they share unless the launcher "
        "shows "
        "each another",
        seat.count, gpus, gpus == 1 ? "" : "s");
  }
  if (gpus == seat.count || !listed) return "";
  return fmt::format(
      "a rank takes one GPU, so only {} of the {} listed {} used; start a rank for each",
      seat.count, gpus, seat.count == 1 ? "is" : "are");
}

}  // namespace

DeviceChoice choose_device(const std::string& name, const std::optional<Seat>& seat,
                           ThreadPool& pool, const CudaOptions& options, const OnMessage& say) {
  if (name == "cpu") return {.device = make_cpu_device(pool), .cards = {"cpu"}};
  const std::vector<int> wanted = gpu_numbers(name);
  const bool listed = !wanted.empty();
  const kernels::cuda::Devices found = kernels::cuda::find_devices();
  std::vector<std::string> obstacles;
  std::vector<int> usable = usable_gpus(wanted, found, obstacles);
  if (listed && !obstacles.empty()) usable.clear();
  const int count = static_cast<int>(usable.size());
  if (seat && count > 0) std::ranges::rotate(usable, usable.begin() + seat->index % count);

  for (const int number : usable) {
    DeviceChoice choice{.why = name == "auto" ? "the first usable GPU" : "",
                        .cards = {gpu_name(number)}};
    try {
      choice.device = make_cuda_device(number, found.visible[number], pool, options, say);
    } catch (const Error& error) {  // Another process may have it to itself, or have filled it.
      obstacles.push_back(fmt::format("cuda:{} cannot be used: {}", number, error.what()));
      if (listed) break;
      continue;
    }
    for (int i = 1; listed && !seat && i < count; ++i) choice.cards.push_back(gpu_name(usable[i]));
    if (const std::string text = seat ? mismatch_of(*seat, count, listed) : ""; !text.empty())
      say({Message::Level::warning, text});
    return choice;
  }
  require(name == "auto", "device {}: {}", name, fmt::join(obstacles, "; "));
  return {make_cpu_device(pool), fmt::format("no GPU: {}", fmt::join(obstacles, "; ")), {"cpu"}};
}

}  // namespace covey::engine
