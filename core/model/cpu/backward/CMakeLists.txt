pith_library(pith_model_backward
  SOURCES attention.cc kernels.cc linear.cc matrix_product.cc pass.cc recording_ops.cc
          reverse_ops.cc scores.cc workspace.cc
  PUBLIC pith_model_cpu)

# pith_model_cpu links OpenMP.
separate_arguments(openmp_flags NATIVE_COMMAND "${OpenMP_CXX_FLAGS}")
target_compile_options(pith_model_backward PRIVATE ${openmp_flags})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(pith_model_backward PRIVATE kernels_avx2.cc kernels_avx512.cc)
  set_source_files_properties(kernels_avx2.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx2;-mfma;-ffp-contract=fast")
  set_source_files_properties(kernels_avx512.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx512f;-mfma;-ffp-contract=fast")
endif()
