covey_tests(test-cuda
  LINK covey_models covey_engine_pack covey_kernels_cases covey_kernels_cpu
       covey_kernels_reference covey_cuda_emulated covey_simt_dialect)
