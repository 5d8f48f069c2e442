# How covey's targets are made: shared compiler settings, and one library per folder.

set(CMAKE_CXX_EXTENSIONS OFF)

# Most of a file's time goes to the headers and templates that its neighbours need too, so a unity
# build compiles each target as one file. A private name must therefore be unique in its target: if
# the compiler finds one redefined or ambiguous "in file included from" a unity file, rename it.
# With no batches, adding a file never brings two others together.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The public headers.
add_library(covey_headers INTERFACE)
target_include_directories(covey_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(covey_headers INTERFACE cxx_std_20)

# Settings for covey's own code. Results must not depend on where the compiler finds a chance to
# fuse a multiply with an add, so contraction is off and kernels ask for it explicitly.
add_library(covey_settings INTERFACE)
set(options -ffp-contract=off -fno-math-errno
            -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual)
if(COVEY_WERROR)
  list(APPEND options -Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 warns falsely inside std::string's operator+, and when it moves a std::variant.
  list(APPEND options -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
  # GCC takes an included source for a header, where a field of a private type would be a mistake.
  list(APPEND options -Wno-subobject-linkage)
endif()
if(COVEY_SANITIZE MATCHES "address|undefined")
  target_compile_definitions(covey_settings INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:_GLIBCXX_ASSERTIONS>)
endif()
if(COVEY_SANITIZE)
  list(APPEND options -fsanitize=${COVEY_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  target_link_options(covey_settings INTERFACE -fsanitize=${COVEY_SANITIZE})
endif()
# A project that has chosen no build type still wants a fast engine.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  target_compile_options(covey_settings INTERFACE -O3 -DNDEBUG)
endif()
# nvcc has its own, in kernels/cuda.
target_compile_options(covey_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${options}>")

# covey_layer(FOLDER [PUBLIC targets...] [PRIVATE targets...] [WITH subfolders...] [EXCEPT files...])
#
# Makes the sources of FOLDER (such as engine/graph) the library covey_engine_graph. The source root
# is on no include path. Each layer exports a private root that holds a link to its own folder alone,
# so including a header of a layer that is not a dependency fails to compile.
function(covey_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE;WITH;EXCEPT")
  string(REPLACE "/" "_" name "covey_${folder}")
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)

  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  foreach(subfolder IN LISTS arg_WITH)
    file(GLOB more CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/${subfolder}/*.cpp)
    list(APPEND sources ${more})
  endforeach()
  foreach(file IN LISTS arg_EXCEPT)
    list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/${folder}/${file})
  endforeach()
  # Highway includes such a file again for every vector target, so it cannot be joined to others.
  foreach(file IN LISTS sources)
    file(STRINGS ${file} vectorized REGEX "^#include <hwy/foreach_target.h>")
    if(vectorized)
      set_source_files_properties(${file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
  if(sources)
    add_library(${name} STATIC ${sources})
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_include_directories(${name} PUBLIC ${root})
    target_link_libraries(${name} PUBLIC covey_headers ${arg_PUBLIC}
                                  PRIVATE covey_settings ${arg_PRIVATE})
  else()
    add_library(${name} INTERFACE)
    target_include_directories(${name} INTERFACE ${root})
    target_link_libraries(${name} INTERFACE covey_headers ${arg_PUBLIC})
  endif()
endfunction()

# covey_shared(NAME FILE name SOVERSION number LAYERS layers... [EXPORTS file]
#              [PUBLIC targets...] [PRIVATE targets...])
#
# The shared library covey::NAME, which is what programs link. It is made of the layers' objects, so
# nothing is compiled twice. It exports what its version script lists, by default
# cmake/exports/NAME.map. A test that reaches inside the engine links layers instead, and never both.
function(covey_shared name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILE;SOVERSION;EXPORTS" "LAYERS;PUBLIC;PRIVATE")
  set(target covey_shared_${name})
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports/${name}.map)
  if(arg_EXPORTS)
    set(exports ${arg_EXPORTS})
  endif()
  add_library(${target} SHARED)
  add_library(covey::${name} ALIAS ${target})
  foreach(layer IN LISTS arg_LAYERS)
    get_target_property(type ${layer} TYPE)
    if(type STREQUAL "STATIC_LIBRARY")
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:${layer}>)
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${arg_FILE} EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
    SOVERSION ${arg_SOVERSION} LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC}
                                  PRIVATE covey_settings ${arg_LAYERS} ${arg_PRIVATE})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  # Clang leaves a sanitizer's runtime to the program.
  if(NOT COVEY_SANITIZE AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# The C++ libraries may change their ABI with each minor version, and the C one with each major.
set(COVEY_CXX_SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# covey_join_cuda(TARGET): the unity build of its .cu files, which CMake has only from 3.31 on.
function(covey_join_cuda target)
  if(NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
  list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
  string(CONCAT text ${sources})
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/unity_${target}.cu)
  file(CONFIGURE OUTPUT ${joined} CONTENT "${text}" @ONLY)
  target_sources(${target} PRIVATE ${joined})
  # One long job would leave cores idle, so its architectures are compiled side by side.
  set_source_files_properties(${joined} PROPERTIES COMPILE_OPTIONS --threads=0)
endfunction()

# covey_program(NAME SOURCES files... LINK targets...)
#
# An implementation of CUDA among the targets takes the place of the one that the engine would get.
function(covey_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE covey_settings ${arg_LINK})
  list(FILTER arg_LINK INCLUDE REGEX "^covey_cuda_(device|absent|emulated)$")
  set_property(TARGET ${name} PROPERTY COVEY_CUDA_IMPLEMENTATION ${arg_LINK})
endfunction()
