pith_library(pith_model
  SOURCES attention.cc classifier.cc config.cc device.cc device_batch.cc family.cc masked_forward.cc
          packed_backend.cc threads.cc training_forward.cc weights.cc
  PUBLIC pith_schedule pith_text
  PRIVATE pith_checkpoint pith_cuda pith_libtorch)
