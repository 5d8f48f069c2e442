# The ways into the engine. Each uses the public API alone.

if(COVEY_HAS_MPI)
  covey_layer(frontends/mpi PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} EXCEPT absent.cpp)
  target_include_directories(covey_frontends_mpi SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(covey_frontends_mpi PRIVATE ${MPI_CXX_COMPILE_DEFINITIONS}
    COVEY_MPI_NAME="${COVEY_MPI_NAME}" COVEY_MPI_FOLDER="${COVEY_MPI_FOLDER}")
else()
  covey_layer(frontends/mpi PRIVATE fmt::fmt EXCEPT library.cpp session.cpp wire.cpp)
endif()

covey_layer(frontends/cli PUBLIC covey::covey
                          PRIVATE covey_frontends_mpi CLI11::CLI11 fmt::fmt
                                  nlohmann_json::nlohmann_json PkgConfig::utf8proc)
add_library(covey::cli ALIAS covey_frontends_cli)
