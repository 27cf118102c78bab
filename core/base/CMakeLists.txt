pith_library(pith_base
  SOURCES error.cc files.cc json.cc log.cc names.cc random_hex.cc strings.cc thread_pool.cc utf8.cc
  PUBLIC absl::any_invocable absl::function_ref absl::status absl::statusor absl::str_format
         absl::strings nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE absl::cord absl::time PkgConfig::utf8proc)
