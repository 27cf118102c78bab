pith_library(pith_model_int8 SOURCES draft.cc linear.cc PUBLIC pith_model_cpu)
target_link_libraries(pith_model PRIVATE pith_model_int8)

# By flag, for the reason given in the folder above.
separate_arguments(openmp_flags NATIVE_COMMAND "${OpenMP_CXX_FLAGS}")
target_compile_options(pith_model_int8 PRIVATE ${openmp_flags})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(pith_model_int8 PRIVATE
                 kernels_avx2.cc kernels_avx512.cc kernels_avx_vnni.cc kernels_avx512_vnni.cc)
  # Files with options of their own are compiled alone, outside the groups.
  set(arithmetic -mfma -ffp-contract=fast -fno-math-errno)
  set_source_files_properties(kernels_avx2.cc PROPERTIES COMPILE_OPTIONS "-mavx2;${arithmetic}")
  set_source_files_properties(kernels_avx512.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx512f;-mavx512bw;${arithmetic}")
  set_source_files_properties(kernels_avx_vnni.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx2;-mavxvnni;${arithmetic}")
  set_source_files_properties(kernels_avx512_vnni.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx512f;-mavx512vnni;${arithmetic}")
endif()
