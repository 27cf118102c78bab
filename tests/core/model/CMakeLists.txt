pith_test(model_test
  SOURCES passes/attention_test.cc passes/ops_test.cc serve/forward_test.cc
  PRIVATE pith_test_support pith_libtorch)
pith_test(cpu_kernels_test SOURCES cpu/cpu_kernels_test.cc PRIVATE pith_model_cpu)
# It passes vectors wider than the baseline's registers, between its own functions alone.
target_compile_options(cpu_kernels_test PRIVATE -Wno-psabi)

add_subdirectory(cpu/backward)
add_subdirectory(cpu/int8)
add_subdirectory(gpu)
