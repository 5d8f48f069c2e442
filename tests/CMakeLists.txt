# One test program per folder of tests. Each folder mirrors the source folder that it tests.

find_package(GTest REQUIRED)
include(GoogleTest)

covey_layer(tests/support PUBLIC GTest::gmock fmt::fmt)
target_compile_definitions(covey_tests_support PRIVATE COVEY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Tests spend their time in the libraries, so optimizing them would only slow the build.
set(COVEY_TEST_OPTIONS -O0 CACHE STRING "Compiler options for the tests' own code")
# A target's own options would come before those of covey_settings, and could not override them.
add_library(covey_tests_settings INTERFACE)
target_compile_options(covey_tests_settings INTERFACE ${COVEY_TEST_OPTIONS})

# An object, so that it is linked although nothing names it.
add_library(covey_tests_environment OBJECT environment.cpp)
target_link_libraries(covey_tests_environment PRIVATE covey_headers covey_settings)
target_compile_definitions(covey_tests_environment PRIVATE
  COVEY_TEST_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")

# covey_tests(NAME LINK targets...): the *.cpp files of the current folder, as build/tests/NAME.
function(covey_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  covey_program(${name} SOURCES ${sources}
    LINK covey_tests_settings covey_tests_environment covey_tests_support GTest::gmock_main
         ${arg_LINK})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${name})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
