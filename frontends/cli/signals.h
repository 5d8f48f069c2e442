// What Ctrl-C, a request to terminate and a closed pipe do to the program.
#pragma once

#include <csignal>

namespace covey::cli {

inline constexpr int kInterruptedStatus = 130;

/// While it lives, SIGINT and SIGTERM end the process with kInterruptedStatus, and a write to a
/// closed pipe or past the limit on a file's size fails instead of ending it.
class SignalHandlers {
 public:
  SignalHandlers();
  ~SignalHandlers();
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;

 private:
  struct sigaction previous_interrupt_{};
  struct sigaction previous_terminate_{};
  struct sigaction previous_pipe_{};
  struct sigaction previous_file_size_{};
};

/// While it lives, the first such signal only makes stop_requested() true.
class OrderlyStop {
 public:
  OrderlyStop();
  ~OrderlyStop();
  OrderlyStop(const OrderlyStop&) = delete;
  OrderlyStop& operator=(const OrderlyStop&) = delete;
};

bool stop_requested();

}  // namespace covey::cli
