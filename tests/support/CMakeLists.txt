pith_library(pith_test_support
  SOURCES random_model.cc
  PUBLIC pith_model pith_hub
  PRIVATE pith_libtorch)
