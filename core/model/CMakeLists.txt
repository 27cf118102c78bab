add_subdirectory(cpu)
add_subdirectory(gpu)

pith_library(pith_model
  SOURCES device/device.cc device/device_failure.cc device/threads.cc device/transfer.cc
          gpu/fused_ops.cc gpu/padding.cc
          passes/attention.cc passes/bins.cc passes/device_batch.cc
          passes/masked_ops.cc passes/modules.cc passes/next_token.cc passes/packed_ops.cc
          passes/positions.cc passes/recompute.cc passes/torch_ops.cc passes/training_ops.cc
          serve/backends.cc serve/classifier.cc serve/cpu_backend.cc serve/cpu_gradients.cc
          serve/cpu_packing.cc serve/draft_trial.cc serve/gradient_backend.cc
          serve/gradient_trial.cc serve/graph_backend.cc serve/language_model.cc serve/log_odds.cc
          serve/packed_backend.cc serve/packed_pass.cc serve/room.cc serve/trial.cc
          spec/config.cc spec/config_file.cc spec/decoders.cc spec/family.cc spec/rotary_scaling.cc
          spec/source_check.cc spec/variants.cc
          weights/adapter_fit.cc weights/checkpoint.cc weights/parameters.cc weights/weights.cc
  PUBLIC pith_checkpoint pith_model_backward pith_model_cpu pith_schedule pith_text
  PRIVATE pith_cuda pith_libtorch)

# Autograd's headers are slow to compile, so a change to another file should not bring them in.
set_source_files_properties(passes/recompute.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(cpu/backward)
add_subdirectory(cpu/int8)
