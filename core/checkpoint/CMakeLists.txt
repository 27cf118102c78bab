pith_library(pith_checkpoint
  SOURCES blob_writer.cc digest.cc environment.cc http.cc hub.cc hub_cache.cc hub_client.cc
          hub_id.cc model_files.cc source.cc
          pickle.cc raw_file.cc safetensors.cc safetensors_header.cc safetensors_writer.cc
          state_dict.cc stored_weights.cc torch_file.cc weights_form.cc zip_archive.cc
  PUBLIC pith_base absl::function_ref absl::time
  PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::libzip)
