# The CUDA back end. A program gets one of three implementations of these headers:
#   covey_cuda_device     the kernels as nvcc compiles them, on the real runtime;
#   covey_cuda_absent     for a build without CUDA;
#   covey_cuda_emulated   the same kernels on the CPU, for tests (see tests/simt).

add_library(covey_kernels_cuda INTERFACE)
target_link_libraries(covey_kernels_cuda INTERFACE covey_kernels)

# covey_cuda_implementation(NAME sources...)
function(covey_cuda_implementation name)
  add_library(${name} STATIC ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${name} PUBLIC covey_kernels_cuda covey_kernels_cases
                                PRIVATE covey_settings fmt::fmt)
endfunction()

# The kernels and their host code, for nvcc and for the emulator.
file(GLOB sources CONFIGURE_DEPENDS *.cu *.cpp)
list(FILTER sources EXCLUDE REGEX "/(absent|runtime)\\.cpp$")
set_property(GLOBAL PROPERTY COVEY_CUDA_SOURCES ${sources})

covey_cuda_implementation(covey_cuda_absent absent.cpp runner.cpp support.cpp)
set(default covey_cuda_absent)

if(COVEY_HAS_CUDA)
  covey_cuda_implementation(covey_cuda_device runtime.cpp ${sources})
  covey_join_cuda(covey_cuda_device)
  set(default covey_cuda_device)
  set_target_properties(covey_cuda_device PROPERTIES CUDA_STANDARD 20)
  target_link_libraries(covey_cuda_device PRIVATE CUDA::cudart_static)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  set_source_files_properties(runtime.cpp PROPERTIES
    COMPILE_DEFINITIONS "COVEY_CUDA_ARCHITECTURES=\"${architectures}\"")

  # As on the CPU, nothing is fused unless the kernel asks for it, and denormals are flushed.
  set(options --fmad=false -ftz=true --expt-relaxed-constexpr
              -Xcompiler=-ffp-contract=off,-Wall,-Wextra,-Wno-unknown-pragmas)
  if(COVEY_WERROR)
    list(APPEND options --Werror=all-warnings)
  endif()
  target_compile_options(covey_cuda_device PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${options}>")
  add_subdirectory(libraries)
endif()

# What a library links. It leaves the choice to each program: the one that its property
# COVEY_CUDA_IMPLEMENTATION names (see covey_program), or else the best that this build has.
add_library(covey_cuda INTERFACE)
set(named "$<TARGET_PROPERTY:COVEY_CUDA_IMPLEMENTATION>")
set(is_linked "$<NOT:$<IN_LIST:$<TARGET_PROPERTY:TYPE>,STATIC_LIBRARY$<SEMICOLON>OBJECT_LIBRARY>>")
target_link_libraries(covey_cuda INTERFACE
  covey_kernels_cuda "$<${is_linked}:$<IF:$<BOOL:${named}>,${named},${default}>>")
