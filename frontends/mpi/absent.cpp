// What a build without MPI does under a launcher.
#include <covey/error.h>
#include <fmt/core.h>

#include "frontends/mpi/session.h"

namespace covey::mpi {

std::unique_ptr<Session> join(const Launcher& launcher) {
  throw InputError(fmt::format(
      "{} ranks were started, but this covey was built without MPI; build it where MPI is "
      "installed, or set COVEY_MPI=off if each rank is to train a run of its own",
      launcher.ranks));
}

}  // namespace covey::mpi
