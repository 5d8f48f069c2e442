# The ways into the engine. Each uses the public API alone.

if(COVEY_HAS_MPI)
  covey_layer(frontends/mpi PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} EXCEPT absent.cpp)
  target_include_directories(covey_frontends_mpi SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(covey_frontends_mpi PRIVATE ${MPI_CXX_COMPILE_DEFINITIONS}
    COVEY_MPI_NAME="${COVEY_MPI_NAME}" COVEY_MPI_FOLDER="${COVEY_MPI_FOLDER}")
else()
  covey_layer(frontends/mpi PRIVATE fmt::fmt EXCEPT library.cpp session.cpp wire.cpp)
endif()

covey_layer(frontends/cli PRIVATE covey_frontends_mpi CLI11::CLI11 fmt::fmt
                                  nlohmann_json::nlohmann_json PkgConfig::utf8proc)
covey_shared(cli FILE covey_cli SOVERSION ${COVEY_CXX_SOVERSION}
                 LAYERS covey_frontends_cli PUBLIC covey::covey)

covey_layer(frontends/c)
covey_shared(c FILE covey_c SOVERSION ${PROJECT_VERSION_MAJOR}
               LAYERS covey_frontends_c PRIVATE covey::models)
