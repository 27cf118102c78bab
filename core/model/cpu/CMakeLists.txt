pith_library(pith_model_cpu
  SOURCES attention.cc blocks.cc encoder.cc kernels.cc linear.cc ops.cc panels.cc
  PUBLIC pith_schedule)

# By flag and not as OpenMP::OpenMP_CXX, which names the compiler's libgomp by its path. LibTorch's
# copy is meant to hide that one at run time, so that both share one team of threads.
separate_arguments(openmp_flags NATIVE_COMMAND "${OpenMP_CXX_FLAGS}")
target_compile_options(pith_model_cpu PRIVATE ${openmp_flags})
target_link_options(pith_model_cpu INTERFACE ${openmp_flags})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(pith_model_cpu PRIVATE kernels_avx2.cc kernels_avx512.cc)
  # Files with options of their own are compiled alone, outside the groups.
  set_source_files_properties(kernels_avx2.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx2;-mfma;-ffp-contract=fast")
  set_source_files_properties(kernels_avx512.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx512f;-mfma;-ffp-contract=fast")
endif()
