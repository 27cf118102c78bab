pith_library(pith_train
  SOURCES adamw.cc base_model.cc batches.cc export.cc learner.cc sampling.cc scores.cc
          tensor_file.cc trainer.cc
  PUBLIC pith_model
  PRIVATE pith_hub pith_cuda pith_libtorch absl::cleanup)
