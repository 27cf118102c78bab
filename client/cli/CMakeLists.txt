pith_library(pith_cli
  SOURCES calls.cc candidates.cc commands.cc console.cc failures.cc highlight.cc input_file.cc
          inputs.cc json_lines.cc json_output.cc pipeline.cc printable.cc progress.cc render.cc
          values.cc
  PUBLIC pith_client
  PRIVATE absl::str_format absl::strings nlohmann_json::nlohmann_json Threads::Threads)

pith_executable(pith SOURCES flags.cc main.cc PRIVATE pith_cli absl::strings CLI11::CLI11)
# Parsing flags takes no time, and optimising CLI11 takes much.
set_source_files_properties(flags.cc PROPERTIES
  COMPILE_DEFINITIONS PITH_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O0)
