pith_library(pith_model
  SOURCES attention.cc classifier.cc config.cc device.cc family.cc masked_forward.cc
          packed_backend.cc threads.cc weights.cc
  PUBLIC pith_schedule pith_text
  PRIVATE pith_checkpoint pith_cuda pith_libtorch)
