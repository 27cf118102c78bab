# Enables CUDA if there is a working nvcc, and sets PITH_HAS_NVCC. CUDACXX can name the compiler.

option(PITH_NVCC "Compile Pith's own CUDA kernels and graphs if nvcc is found" ON)
set(PITH_CUDA_TOOLKIT "" CACHE PATH "A toolkit whose nvcc is preferred to the one on the PATH")

set(PITH_HAS_NVCC OFF)
if(PITH_NVCC)
  # Code for 8.0 also runs on the later 8.x, and cards after Hopper compile its PTX when they load it.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  find_program(nvcc NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc HINTS ${PITH_CUDA_TOOLKIT}
               PATHS /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
  if(nvcc)
    # enable_language() is fatal with an nvcc that is too old for Hopper or for the host's compiler.
    execute_process(
      COMMAND ${nvcc} -ccbin ${CMAKE_CXX_COMPILER} -arch=sm_90 -x cu -E /dev/null
      RESULT_VARIABLE nvcc_failed OUTPUT_QUIET ERROR_VARIABLE nvcc_error)
    if(nvcc_failed)
      message(WARNING "${nvcc} does not work, so --fused_kernels and --cuda_graphs are left out: "
                      "${nvcc_error}")
    else()
      set(CMAKE_CUDA_COMPILER ${nvcc} CACHE FILEPATH "CUDA compiler")
      set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
      # CMake 3.25.1 cannot ask nvcc for C++20.
      set(CMAKE_CUDA_STANDARD 17)
      set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
      enable_language(CUDA)
      set(PITH_HAS_NVCC ON)
    endif()
  endif()
endif()
message(STATUS "Pith's own CUDA kernels: ${PITH_HAS_NVCC}")
