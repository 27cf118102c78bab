pith_library(pith_hub
  SOURCES blob_writer.cc digest.cc environment.cc folder.cc http.cc hub.cc hub_cache.cc
          hub_client.cc hub_id.cc model_files.cc source.cc
  PUBLIC pith_checkpoint absl::time
  PRIVATE CURL::libcurl OpenSSL::Crypto)
