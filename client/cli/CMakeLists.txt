pith_library(pith_cli
  SOURCES calls.cc candidates.cc console.cc decoder.cc examples.cc failures.cc fields.cc
          highlight.cc input_file.cc inputs.cc interrupt.cc json_lines.cc json_output.cc layout.cc
          line_reader.cc manage.cc output_file.cc phrases.cc pipeline.cc printable.cc progress.cc
          records.cc render.cc render_models.cc render_training.cc session.cc table.cc
          table_header.cc table_rows.cc train.cc values.cc watch.cc
  PUBLIC pith_client
  PRIVATE absl::str_format absl::strings nlohmann_json::nlohmann_json Threads::Threads)

pith_executable(pith
  SOURCES commands.cc credential_flags.cc evaluate_flags.cc explain_flags.cc file_flags.cc
          flag_section.cc flags.cc main.cc manage_flags.cc request_flags.cc train_flags.cc
  PRIVATE pith_cli pith_evaluate pith_html absl::strings CLI11::CLI11)
target_compile_definitions(pith PRIVATE PITH_VERSION="${PROJECT_VERSION}")
# Parsing flags takes no time, and optimising CLI11 takes much.
target_compile_options(pith PRIVATE -O0)
set_target_properties(pith PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
