# covey-bench: each kernel's speed, and its share of what the machine can do.

find_package(benchmark REQUIRED)

# A layer, because Highway includes the file of the roofs again by its path.
covey_layer(bench/kernels EXCEPT main.cpp cuda_absent.cpp cuda_device.cpp
  PUBLIC covey_kernels_cases PRIVATE covey_kernels_cpu covey_cuda hwy::hwy)
# The roofs are built for the same vector targets as the kernels that are held against them.
target_compile_definitions(covey_bench_kernels PRIVATE
  $<TARGET_PROPERTY:covey_kernels_cpu,COMPILE_DEFINITIONS>)

if(COVEY_HAS_CUDA)
  target_sources(covey_bench_kernels PRIVATE kernels/cuda_device.cpp kernels/cuda_roofs.cu)
  set_target_properties(covey_bench_kernels PROPERTIES CUDA_STANDARD 20)
  target_link_libraries(covey_bench_kernels PRIVATE CUDA::cudart_static)
  # The roofs are compiled as the kernels are.
  get_target_property(options covey_cuda_device COMPILE_OPTIONS)
  target_compile_options(covey_bench_kernels PRIVATE "${options}")
else()
  target_sources(covey_bench_kernels PRIVATE kernels/cuda_absent.cpp)
endif()

covey_program(covey-bench SOURCES kernels/main.cpp
  LINK covey_bench_kernels benchmark::benchmark fmt::fmt)

# tile-times, which bench/cores.py drives. It only calls what it times, so it is not optimized.
covey_program(tile-times SOURCES tiles/main.cpp
  LINK covey_models covey_engine_train covey_kernels_cpu nlohmann_json::nlohmann_json)
set_target_properties(tile-times PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_compile_options(tile-times PRIVATE -O0)
