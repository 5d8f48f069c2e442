// The few calls of MPI that covey makes. They are loaded only under a launcher, so that any other
// run neither needs the library nor pays for it.
#pragma once

#include <mpi.h>

namespace covey::mpi {

/// A call that fails ends the job, as is MPI's default.
struct Library {
  /// Throws Error if it cannot be loaded. It then stays for good.
  Library();

  MPI_Comm world{};
  MPI_Datatype byte{};

  decltype(&MPI_Init_thread) init_thread{};
  decltype(&MPI_Finalize) finalize{};
  decltype(&MPI_Abort) abort{};
  decltype(&MPI_Comm_rank) comm_rank{};
  decltype(&MPI_Comm_size) comm_size{};
  decltype(&MPI_Get_processor_name) get_processor_name{};
  decltype(&MPI_Allgather) allgather{};
  decltype(&MPI_Isend) isend{};
  decltype(&MPI_Iprobe) iprobe{};
  decltype(&MPI_Get_count) get_count{};
  decltype(&MPI_Irecv) irecv{};
  decltype(&MPI_Test) test{};
};

}  // namespace covey::mpi
