add_subdirectory(cpu)

pith_library(pith_model
  SOURCES attention.cc backends.cc bins.cc cpu_backend.cc device_batch.cc fused.cc gradient_backend.cc
          graph_backend.cc masked_forward.cc packed_backend.cc packed_pass.cc
          classifier.cc device.cc language_model.cc padding.cc parameters.cc positions.cc threads.cc
          training_forward.cc transfer.cc trial.cc weights.cc
          config.cc config_file.cc device_failure.cc family.cc variants.cc
  PUBLIC pith_model_cpu pith_schedule pith_text
  PRIVATE pith_checkpoint pith_cuda pith_libtorch)
