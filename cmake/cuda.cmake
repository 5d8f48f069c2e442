# Finds the CUDA toolkit, and sets COVEY_HAS_CUDA.

set(COVEY_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for wherever nvcc is")
set_property(CACHE COVEY_CUDA PROPERTY STRINGS AUTO ON OFF)
set(COVEY_HAS_CUDA OFF)
if(NOT COVEY_CUDA)
  return()
endif()

# The first toolkit that knows sm_120.
set(oldest_toolkit 12.8)
if(CMAKE_CUDA_COMPILER)
  set(nvcc ${CMAKE_CUDA_COMPILER})
elseif(DEFINED ENV{CUDACXX})
  set(nvcc $ENV{CUDACXX})
else()
  find_program(nvcc nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH
                         PATHS /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
endif()
set(nvcc_says "")
if(nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE nvcc_says ERROR_QUIET)
endif()
if(NOT nvcc_says MATCHES "release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS oldest_toolkit)
  if(NOT COVEY_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "COVEY_CUDA is ${COVEY_CUDA}, but no nvcc ${oldest_toolkit} or later was "
                        "found; set CMAKE_CUDA_COMPILER, or -DCOVEY_CUDA=OFF")
  endif()
  message(STATUS "No nvcc ${oldest_toolkit} or later: covey will run on the CPU alone")
  return()
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${nvcc} CACHE FILEPATH "CUDA compiler" FORCE)
endif()

# The PTX is of sm_90, which the driver can compile for any later device, sm_100 among them.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 89-real 90 120-real)
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_CUDA_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES} CACHE STRING "CUDA architectures")
  endif()
endif()

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(COVEY_HAS_CUDA ON)

# The program compares this list with the device, so it must be made of numbers.
if(CMAKE_CUDA_ARCHITECTURES STREQUAL "native")
  set(CMAKE_CUDA_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
endif()
if(NOT "${CMAKE_CUDA_ARCHITECTURES};" MATCHES "^([0-9]+[af]?(-real|-virtual)?;)+$")
  message(FATAL_ERROR "CMAKE_CUDA_ARCHITECTURES is \"${CMAKE_CUDA_ARCHITECTURES}\"; give numbers, "
                      "such as 90 or \"80-real;90\", or native on a machine with a GPU")
endif()

# CMake 3.25 does not know how to ask this nvcc for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
# covey_cuda_device names the static runtime itself, so that programs outside this project get it.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
