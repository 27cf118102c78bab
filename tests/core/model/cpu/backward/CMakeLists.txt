pith_test(cpu_backward_test
  SOURCES gradients_test.cc kernels_test.cc
  PRIVATE pith_test_support pith_libtorch)
# It passes vectors wider than the baseline's registers, between its own functions alone.
target_compile_options(cpu_backward_test PRIVATE -Wno-psabi)
