pith_executable(load_generator
  SOURCES load_generator.cc
  PRIVATE pith_client absl::flags absl::flags_parse absl::str_format nlohmann_json::nlohmann_json)

pith_executable(host_path
  SOURCES host_path.cc
  PRIVATE pith_schedule absl::flags absl::flags_parse absl::str_format)

pith_executable(pass_times
  SOURCES pass_times.cc
  PRIVATE pith_model absl::flags absl::flags_parse nlohmann_json::nlohmann_json)

pith_executable(gradient_pass
  SOURCES gradient_pass.cc
  PRIVATE pith_hub pith_model absl::flags absl::flags_parse absl::str_format
          nlohmann_json::nlohmann_json)
