pith_test(int8_kernels_test SOURCES int8_kernels_test.cc PRIVATE pith_model_int8)
# It passes vectors wider than the baseline's registers, between its own functions alone.
target_compile_options(int8_kernels_test PRIVATE -Wno-psabi)

pith_test(draft_test SOURCES draft_test.cc PRIVATE pith_test_support)
