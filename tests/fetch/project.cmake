# The CMakeLists.txt of a project that fetches covey, for scripts/check-install. It takes URL and TAG.

cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES CXX)
include(FetchContent)

get_cmake_property(settings CACHE_VARIABLES)
list(APPEND settings CMAKE_UNITY_BUILD CMAKE_CXX_EXTENSIONS CMAKE_CXX_STANDARD BUILD_SHARED_LIBS
     CMAKE_RUNTIME_OUTPUT_DIRECTORY CMAKE_LIBRARY_OUTPUT_DIRECTORY CMAKE_BUILD_RPATH)
list(FILTER settings INCLUDE REGEX "^(CMAKE|BUILD)_")
foreach(name IN LISTS settings)
  set(before_${name} "${${name}}")
endforeach()

FetchContent_Declare(covey GIT_REPOSITORY ${URL} GIT_TAG ${TAG})
FetchContent_MakeAvailable(covey)

foreach(name IN LISTS settings)
  if(NOT "${${name}}" STREQUAL "${before_${name}}")
    message(SEND_ERROR "covey changed ${name} from \"${before_${name}}\" to \"${${name}}\"")
  endif()
endforeach()
foreach(target test-engine covey-bench regressors)
  if(TARGET ${target})
    message(SEND_ERROR "covey gave its user the target ${target}")
  endif()
endforeach()

add_executable(custom_model custom_model.cpp)
target_link_libraries(custom_model PRIVATE covey::cli)
