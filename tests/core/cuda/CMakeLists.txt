pith_test(cuda_test
  SOURCES cuda_test.cc graphs_test.cc kernels_test.cc libraries_test.cc
  PRIVATE pith_test_support pith_cuda pith_libtorch prometheus-cpp::pull)

pith_executable(cuda_timings SOURCES timings.cc PRIVATE pith_test_support)
