# Finds MPI, and sets COVEY_HAS_MPI. Only its header is built in: the library is loaded at run time,
# as COVEY_MPI_NAME or from COVEY_MPI_FOLDER.

set(COVEY_MPI AUTO CACHE STRING "Let mpirun spread a run: ON, OFF, or AUTO for wherever MPI is")
set_property(CACHE COVEY_MPI PROPERTY STRINGS AUTO ON OFF)
set(COVEY_HAS_MPI OFF)
if(NOT COVEY_MPI)
  return()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
set(library ${MPI_CXX_LIBRARIES})
list(FILTER library INCLUDE REGEX "/libmpi(ch)?\\.so[.0-9]*$")
if(NOT MPI_CXX_FOUND OR NOT library)
  if(NOT COVEY_MPI STREQUAL "AUTO")
    message(FATAL_ERROR "COVEY_MPI is ${COVEY_MPI}, but no MPI with a shared libmpi was found; set "
                        "MPI_CXX_COMPILER to its mpicxx, or -DCOVEY_MPI=OFF")
  endif()
  message(STATUS "No MPI: a run will keep to one machine")
  return()
endif()

# The name with the major version, which hosts without the development package have too.
list(GET library 0 library)
file(REAL_PATH ${library} library)
cmake_path(GET library PARENT_PATH COVEY_MPI_FOLDER)
string(REGEX MATCH "libmpi(ch)?\\.so(\\.[0-9]+)?" COVEY_MPI_NAME ${library})
set(COVEY_HAS_MPI ON)
