// The processes that share one run, and how they reach each other.
#pragma once

#include <exception>
#include <optional>
#include <string>

namespace covey {

/// The command line has one over MPI. The library itself never starts, calls or ends MPI: a program
/// that embeds it brings its own, over whatever it likes. Several threads may call it at once.
class Ranks {
 public:
  struct Letter {
    int from = 0;
    std::string bytes{};
    std::exception_ptr loss{};  ///< In place of bytes: that rank is gone, for this reason.
  };

  virtual ~Ranks() = default;

  virtual int rank() const = 0;  ///< This process's own, from 0.
  virtual int count() const = 0;
  /// Ranks with the same host share its cores, memory and GPUs.
  virtual std::string host(int rank) const = 0;

  /// Does not wait for the receiver. Letters are of any size, go only to and from rank 0, and must
  /// arrive in the order of sending.
  virtual void send(int to, std::string bytes) = 0;
  /// Waits that long at most.
  virtual std::optional<Letter> receive(double seconds) = 0;
};

}  // namespace covey
