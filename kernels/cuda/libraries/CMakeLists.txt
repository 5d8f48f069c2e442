# The callers of cuDNN and cuBLAS, for covey_cuda_device. Only their headers are needed to build, and
# without those a caller is left out and says so when asked.

set(toolkit ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
find_path(COVEY_CUDNN_INCLUDE cudnn_graph.h HINTS ${toolkit} DOC "cuDNN's headers; OFF for none")
find_path(COVEY_CUBLAS_INCLUDE cublas_v2.h HINTS ${toolkit} DOC "cuBLAS's headers; OFF for none")

# Objects, so that the tests can link them with the emulator's runtime instead.
add_library(covey_cuda_libraries OBJECT
  chooser.cpp library.cpp nvml.cpp pack_kernel.cpp product.cpp shared_object.cpp)
set_target_properties(covey_cuda_libraries PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(covey_cuda_libraries PUBLIC covey_kernels_cuda fmt::fmt ${CMAKE_DL_LIBS}
                                           PRIVATE covey_settings)
target_include_directories(covey_cuda_libraries SYSTEM PUBLIC ${toolkit})

set(cudnn_version "")
if(COVEY_CUDNN_INCLUDE AND EXISTS ${COVEY_CUDNN_INCLUDE}/cudnn_version.h)
  file(STRINGS ${COVEY_CUDNN_INCLUDE}/cudnn_version.h lines REGEX "^#define CUDNN_M(AJ|IN)OR ")
  string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
  list(JOIN numbers "." cudnn_version)
endif()
# Descriptions of devices came with 9.8. At run time any cuDNN 9 will do.
if(cudnn_version VERSION_GREATER_EQUAL 9.8 AND cudnn_version VERSION_LESS 10)
  target_sources(covey_cuda_libraries PRIVATE cudnn.cpp cudnn_api.cpp cudnn_plan.cpp)
  target_include_directories(covey_cuda_libraries SYSTEM PUBLIC ${COVEY_CUDNN_INCLUDE})
  target_compile_definitions(covey_cuda_libraries PUBLIC COVEY_HAS_CUDNN)
else()
  message(STATUS "No headers of cuDNN 9.8 or a later 9: covey's own convolutions will serve")
endif()

if(COVEY_CUBLAS_INCLUDE)
  target_sources(covey_cuda_libraries PRIVATE cublas.cpp)
  target_include_directories(covey_cuda_libraries SYSTEM PUBLIC ${COVEY_CUBLAS_INCLUDE})
  target_compile_definitions(covey_cuda_libraries PUBLIC COVEY_HAS_CUBLAS)
else()
  message(STATUS "No headers of cuBLAS: covey's own dense kernels will serve")
endif()

target_sources(covey_cuda_device PRIVATE open.cpp $<TARGET_OBJECTS:covey_cuda_libraries>)
target_link_libraries(covey_cuda_device PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
