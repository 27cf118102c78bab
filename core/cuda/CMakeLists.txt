pith_library(pith_cuda
  SOURCES runtime.cc
  PUBLIC pith_base
  PRIVATE pith_libtorch ${CMAKE_DL_LIBS})
