// What mpirun or srun has told this process, read without starting MPI.
#pragma once

namespace covey::mpi {

struct Launcher {
  int rank = 0;
  int ranks = 1;
};

/// One rank if there is no launcher, or if COVEY_MPI is "off".
Launcher find_launcher();

/// Open MPI binds a rank to one core or one socket unless told otherwise, which suits a program of
/// one thread. This gives the calling thread, and those that it will start, the launcher's own
/// cores back. A binding that the user asked for stays.
void undo_default_binding();

}  // namespace covey::mpi
