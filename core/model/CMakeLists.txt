add_subdirectory(cpu)

pith_library(pith_model
  SOURCES attention.cc backends.cc cpu_backend.cc device_batch.cc fused.cc gradient_backend.cc
          graph_backend.cc masked_forward.cc packed_backend.cc packed_pass.cc
          classifier.cc config.cc device.cc family.cc language_model.cc padding.cc threads.cc
          training_forward.cc trial.cc weights.cc
  PUBLIC pith_model_cpu pith_schedule pith_text
  PRIVATE pith_checkpoint pith_cuda pith_libtorch)
