pith_library(pith_model_cpu
  SOURCES attention.cc encoder.cc kernels.cc linear.cc panels.cc
  PUBLIC pith_schedule
  PRIVATE OpenMP::OpenMP_CXX)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(pith_model_cpu PRIVATE kernels_avx2.cc kernels_avx512.cc)
  # Files with options of their own are compiled alone, outside the groups.
  set_source_files_properties(kernels_avx2.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx2;-mfma;-ffp-contract=fast")
  set_source_files_properties(kernels_avx512.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx512f;-mfma;-ffp-contract=fast")
endif()
