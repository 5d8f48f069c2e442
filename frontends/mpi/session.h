// This process as one rank of an MPI job. In a build without MPI, absent.cpp stands behind it.
#pragma once

#include <covey/ranks.h>

#include <memory>
#include <string>

#include "frontends/mpi/launcher.h"

namespace covey::mpi {

class Session : public Ranks {
 public:
  /// Whether rank 0 has stopped answering, and so will report nothing.
  virtual bool has_lost_rank_zero() const = 0;

  /// Says that this rank is ending, with which exit status and why, and ends MPI once the others
  /// have too. If one of them cannot, it ends the whole job with that status.
  virtual void leave(int status, const std::string& reason) = 0;
};

/// Loads MPI and starts it. Throws InputError if every rank is bound to meet the same, and Error if
/// the trouble may be this host's alone.
std::unique_ptr<Session> join(const Launcher& launcher);

}  // namespace covey::mpi
