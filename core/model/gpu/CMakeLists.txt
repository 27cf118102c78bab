pith_library(pith_cuda
  SOURCES ../device/cuda.cc
  PUBLIC pith_base
  PRIVATE pith_libtorch ${CMAKE_DL_LIBS})

if(PITH_HAS_NVCC)
  add_library(pith_kernels STATIC kernels.cu)
  target_include_directories(pith_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(pith_kernels PRIVATE -Xcompiler=-Wall,-Wextra
                                              $<$<BOOL:${PITH_WERROR}>:--Werror=all-warnings>)
  target_link_libraries(pith_cuda PRIVATE pith_kernels)
else()
  target_sources(pith_cuda PRIVATE kernels_absent.cc)
endif()

# Graphs also need the headers of LibTorch's CUDA allocator, which a CPU-only build lacks in part.
if(PITH_HAS_NVCC AND EXISTS ${torch_lib_dir}/libc10_cuda.so)
  target_sources(pith_cuda PRIVATE graphs.cc)
  # A file that saw those would inline the allocator's methods, whose library is not linked.
  set_source_files_properties(graphs.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(pith_cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
else()
  target_sources(pith_cuda PRIVATE graphs_absent.cc)
endif()
