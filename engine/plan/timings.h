// Where a run's time goes.
#pragma once

#include <chrono>

namespace covey::engine {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Adds the time that it lives to a total.
class Timed {
 public:
  explicit Timed(double& total) : total_(total) {}
  ~Timed() { total_ += watch_.seconds(); }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;

 private:
  double& total_;
  Stopwatch watch_;
};

/// In seconds of wall time.
struct Timings {
  Stopwatch total{};
  double load = 0;
  double train = 0;
  double data_wait = 0;
  double validate = 0;
  double checkpoint = 0;
  double samples = 0;  ///< Member-samples trained.
};

}  // namespace covey::engine
