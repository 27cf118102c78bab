pith_test(cuda_test
  SOURCES cuda_test.cc graphs_test.cc kernels_test.cc libraries_test.cc
  PRIVATE pith_test_support pith_cuda pith_libtorch prometheus-cpp::pull)

pith_executable(cuda_timings SOURCES timings.cc PRIVATE pith_test_support)

if(TARGET cuda_stand_in)
  pith_test(stand_in_test
    SOURCES stand_in_test.cc
    PRIVATE cuda_stand_in pith_test_support pith_train pith_cuda pith_libtorch)
  target_include_directories(stand_in_test SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
else()
  add_test(NAME StandInTest COMMAND ${CMAKE_COMMAND} -E echo
           "Skipped: the stand-in for CUDA needs nvcc and a LibTorch with CUDA.")
  set_tests_properties(StandInTest PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endif()
