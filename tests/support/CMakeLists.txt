pith_library(pith_test_support
  SOURCES random_model.cc
  PUBLIC pith_model pith_checkpoint
  PRIVATE pith_libtorch)
