// What workers settle before the first step, so that it cannot matter who trains a member.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/sweep/job.h"
#include "engine/sweep/spread/letters.h"

namespace covey::engine {

// Spans have an element for each worker, and the dealer's comes first.

Hello own_hello();

struct Seating {
  std::vector<Seat> seats{};
  std::string target{};   ///< The best vector target that all have.
  std::string warning{};  ///< If some have a better one.
};

/// Shares out each host's cores. Throws InputError if the versions differ.
Seating seat_ranks(std::span<const Hello> hellos, std::span<const std::string> hosts,
                   std::span<const std::string> names);

/// Keeps the process to a vector target while it lives.
class TargetInUse {
 public:
  explicit TargetInUse(const std::string& target);
  ~TargetInUse();
  TargetInUse(const TargetInUse&) = delete;
  TargetInUse& operator=(const TargetInUse&) = delete;

 private:
  std::string before_;
};

/// Of a worker with that runtime, which has checked the job's programs. Its terms are left out.
Ready readiness_of(const Job& job, const Runtime& runtime);
Terms terms_of(const Job& job);

/// Throws InputError, which names the first worker that differs from the dealer, and how.
void check_terms(std::span<const Ready> workers, std::span<const std::string> names);

/// What is left of the independence promise if the devices compute differently; otherwise "".
std::string promise_across(std::span<const Ready> workers, std::span<const std::string> names);

}  // namespace covey::engine
