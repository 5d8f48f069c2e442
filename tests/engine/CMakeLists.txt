covey_tests(test-engine
  LINK covey_models covey_engine_pack covey_kernels_cpu covey_kernels_reference)
