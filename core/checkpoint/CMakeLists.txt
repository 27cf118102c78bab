pith_library(pith_checkpoint
  SOURCES safetensors.cc safetensors_header.cc
  PUBLIC pith_base
  PRIVATE absl::function_ref CURL::libcurl OpenSSL::Crypto)
