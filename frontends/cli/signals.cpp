// The signal handler, and the only global state of the command line: a handler can reach no other.
#include "frontends/cli/signals.h"

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace covey::cli {
namespace {

// `timeout` and some job schedulers signal a process and then its group, which is one request.
constexpr std::int64_t kEchoMilliseconds = 100;
constexpr std::int64_t kNever = -1;

std::atomic<bool> stops_in_order{false};
std::atomic<std::int64_t> requested_at{kNever};
static_assert(std::atomic<std::int64_t>::is_always_lock_free);

std::int64_t milliseconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

void on_stop_signal(int /*signal*/) {
  const std::int64_t now = milliseconds_now();
  std::int64_t first = kNever;
  if (requested_at.compare_exchange_strong(first, now)) {
    if (stops_in_order) return;
  } else if (now - first < kEchoMilliseconds) {
    return;
  }
  _exit(kInterruptedStatus);
}

void install(int signal, void (*handler)(int), struct sigaction& previous) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigemptyset(&action.sa_mask);
  sigaction(signal, &action, &previous);
}

}  // namespace

SignalHandlers::SignalHandlers() {
  requested_at = kNever;
  install(SIGINT, on_stop_signal, previous_interrupt_);
  install(SIGTERM, on_stop_signal, previous_terminate_);
  install(SIGPIPE, SIG_IGN, previous_pipe_);
  install(SIGXFSZ, SIG_IGN, previous_file_size_);
}

SignalHandlers::~SignalHandlers() {
  sigaction(SIGINT, &previous_interrupt_, nullptr);
  sigaction(SIGTERM, &previous_terminate_, nullptr);
  sigaction(SIGPIPE, &previous_pipe_, nullptr);
  sigaction(SIGXFSZ, &previous_file_size_, nullptr);
}

OrderlyStop::OrderlyStop() { stops_in_order = true; }

OrderlyStop::~OrderlyStop() { stops_in_order = false; }

bool stop_requested() { return requested_at != kNever; }

}  // namespace covey::cli
