covey_tests(test-engine LINK covey_engine_sweep covey_kernels_cpu covey_kernels_reference covey::models)
