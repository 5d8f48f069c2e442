# These tests run the built programs, and link covey only to read and write images.

covey_tests(test-frontends LINK covey::covey nlohmann_json::nlohmann_json)
target_compile_definitions(test-frontends PRIVATE
  COVEY_PROGRAM="$<TARGET_FILE:covey>" COVEY_DEEPBIND_PROGRAM="$<TARGET_FILE:covey-deepbind>")
add_dependencies(test-frontends covey covey-deepbind covey-sequential covey-convnet covey-resnet
                                covey-strip-vgg covey-dncnn covey-yolo)

# The tests give mpirun options that only Open MPI's knows.
set(mpirun "")
if(COVEY_HAS_MPI AND MPIEXEC_EXECUTABLE)
  execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE says ERROR_QUIET)
  if(says MATCHES "Open MPI|OpenRTE")
    set(mpirun ${MPIEXEC_EXECUTABLE})
  endif()
endif()
target_compile_definitions(test-frontends PRIVATE
  COVEY_HAS_MPI=$<BOOL:${COVEY_HAS_MPI}> COVEY_MPIRUN="${mpirun}")
