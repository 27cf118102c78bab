pith_library(pith_checkpoint
  SOURCES pickle.cc raw_file.cc safetensors.cc safetensors_header.cc safetensors_writer.cc
          state_dict.cc stored_weights.cc torch_file.cc weights_form.cc zip_archive.cc
          adapter.cc adapter_config.cc model_folders.cc
  PUBLIC pith_base absl::function_ref
  PRIVATE PkgConfig::libzip PkgConfig::libre2 ZLIB::ZLIB)
