// libFuzzer's entry points.
//
//   covey-fuzz --target=NAME --prepare=FOLDER   writes FOLDER/dictionary, and seeds in
//   FOLDER/corpus covey-fuzz --target=NAME [-FLAG...] PATH... fuzzes on folders, or replays files
//
// Time is counted on the CPU, so a busy machine neither shortens a campaign nor fakes a hang.
#include <fmt/core.h>
#include <sys/time.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <span>

#include "targets/target.h"

namespace covey::fuzz {
namespace {

constexpr int kSecondsOfAHang = 10;

Target& chosen_target() {
  static Target target;
  return target;
}

void prepare_campaign(const Target& target, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder / "corpus");
  int number = 0;
  for (const std::string& seed : target.seeds()) {
    std::ofstream(folder / "corpus" / fmt::format("seed-{}", number++)) << seed;
  }
  std::ofstream dictionary(folder / "dictionary");
  for (const std::string& word : target.dictionary()) {
    dictionary << '"';
    for (const unsigned char letter : word) dictionary << fmt::format("\\x{:02X}", letter);
    dictionary << "\"\n";
  }
}

void start_fuzzer(std::span<char*> arguments) {
  const auto value_of = [&](std::string_view flag) {
    for (const std::string_view argument : arguments) {
      if (argument.starts_with(flag)) return argument.substr(flag.size());
    }
    return std::string_view();
  };
  try {
    chosen_target() = target_named(value_of("--target="));
  } catch (const std::invalid_argument& error) {
    fmt::print(stderr, "{}\n", error.what());
    std::exit(2);
  }
  if (const std::string_view folder = value_of("--prepare="); !folder.empty()) {
    prepare_campaign(chosen_target(), folder);
    std::exit(0);
  }
  // At the soft limit of `ulimit -t`, libFuzzer is asked to end with its statistics.
  std::signal(SIGXCPU, [](int /*signal*/) { std::raise(SIGUSR1); });
  std::signal(SIGPROF, [](int /*signal*/) { std::abort(); });
}

void allow_seconds(int seconds) {
  const itimerval timer{.it_interval = {}, .it_value = {.tv_sec = seconds, .tv_usec = 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace
}  // namespace covey::fuzz

// NOLINTBEGIN(readability-identifier-naming)

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  covey::fuzz::start_fuzzer({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey::fuzz;
  allow_seconds(kSecondsOfAHang);
  chosen_target().run({reinterpret_cast<const char*>(data), size});
  allow_seconds(0);
  return 0;
}

// NOLINTEND(readability-identifier-naming)
