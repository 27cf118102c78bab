pith_library(pith_train
  SOURCES adamw.cc base_model.cc batches.cc export.cc kernel_linear.cc learner.cc sampling.cc
          scores.cc tensor_file.cc trainer.cc
  PUBLIC pith_model
  PRIVATE pith_hub pith_cuda pith_libtorch absl::cleanup)

# Autograd's headers are slow to compile, so a change to another file should not bring them in.
set_source_files_properties(kernel_linear.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
