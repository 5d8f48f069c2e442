# The fuzz targets. Every build replays them as test-fuzz. scripts/fuzz sets COVEY_FUZZ, to make the
# program covey-fuzz with clang's libFuzzer.

option(COVEY_FUZZ "Build covey-fuzz; scripts/fuzz gives the compiler flags that it needs" OFF)
mark_as_advanced(COVEY_FUZZ)

file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
# These layers need no kernel, so a sanitized build of them is short.
set(readers covey_models covey_engine_nn covey_engine_spec covey_io ZLIB::ZLIB)

if(COVEY_FUZZ)
  covey_program(covey-fuzz SOURCES libfuzzer.cpp ${sources} LINK covey_tests_support ${readers})
  target_link_options(covey-fuzz PRIVATE -fsanitize=fuzzer)
else()
  # libfuzzer.cpp is idle here, and compiled so that it cannot rot.
  covey_tests(test-fuzz LINK ${readers})
  target_sources(test-fuzz PRIVATE ${sources})
endif()
