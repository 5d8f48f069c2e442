// Loading the MPI that covey was built against.
#include "frontends/mpi/library.h"

#include <covey/error.h>
#include <dlfcn.h>
#include <fmt/core.h>

namespace covey::mpi {

Library::Library() {
  // By name first, so that a cluster's modules decide. MPI's own plug-ins need its symbols.
  constexpr int kMode = RTLD_LAZY | RTLD_GLOBAL;
  void* handle = dlopen(COVEY_MPI_NAME, kMode);
  if (handle == nullptr) handle = dlopen(COVEY_MPI_FOLDER "/" COVEY_MPI_NAME, kMode);
  if (handle == nullptr) {
    throw Error(fmt::format(
        "cannot load MPI ({}); install the MPI that covey was built with on every host, or add the "
        "folder of {} to LD_LIBRARY_PATH",
        dlerror(), COVEY_MPI_NAME));
  }
  const auto find = [&]<class Pointer>(const char* name, Pointer& pointer) {
    pointer = reinterpret_cast<Pointer>(dlsym(handle, name));
    if (pointer == nullptr) throw Error(fmt::format("{} has no {}", COVEY_MPI_NAME, name));
  };
#ifdef OPEN_MPI  // Its constants are addresses in the library.
  find("ompi_mpi_comm_world", world);
  find("ompi_mpi_byte", byte);
#else
  world = MPI_COMM_WORLD;
  byte = MPI_BYTE;
#endif
  find("MPI_Init_thread", init_thread);
  find("MPI_Finalize", finalize);
  find("MPI_Abort", abort);
  find("MPI_Comm_rank", comm_rank);
  find("MPI_Comm_size", comm_size);
  find("MPI_Get_processor_name", get_processor_name);
  find("MPI_Allgather", allgather);
  find("MPI_Isend", isend);
  find("MPI_Iprobe", iprobe);
  find("MPI_Get_count", get_count);
  find("MPI_Irecv", irecv);
  find("MPI_Test", test);
}

}  // namespace covey::mpi
