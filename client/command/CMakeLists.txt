# A folder may include those to its right:
#   why, explain > inputs > replies > session, pages > flags > examples > records > terminal
#   manage, train, evaluate > session and so on
#   audit > evaluate, inputs and so on

pith_library(pith_cli
  SOURCES records/cell_decoder.cc records/decoder.cc records/fields.cc records/input_file.cc
          records/json_document.cc records/json_lines.cc records/json_record.cc
          records/line_reader.cc records/records.cc records/table.cc records/table_header.cc
          records/table_rows.cc
          examples/examples.cc examples/label_list.cc examples/label_notes.cc
          examples/spellings.cc examples/targets.cc
          terminal/console.cc terminal/failures.cc terminal/highlight.cc terminal/interrupt.cc
          terminal/layout.cc terminal/printable.cc terminal/progress.cc
          session/json_output.cc session/local_server.cc session/pipeline.cc session/session.cc
          flags/values.cc
          replies/lines.cc replies/quotes.cc replies/wording.cc
          why/answer.cc why/decision.cc why/render_why.cc
          explain/candidates.cc explain/phrases.cc explain/render.cc explain/saliences.cc
          manage/manage.cc manage/render_models.cc
          train/render_training.cc train/train.cc train/watch.cc
  PUBLIC pith_base pith_client
  PRIVATE absl::str_format absl::strings nlohmann_json::nlohmann_json Threads::Threads
          PkgConfig::utf8proc ${PITH_LIBCSV})

pith_library(pith_html
  SOURCES pages/axis.cc pages/marked_text.cc pages/markup.cc pages/output_file.cc pages/page.cc
          pages/plots.cc replies/blocks.cc why/why_page.cc explain/explain_page.cc
  PUBLIC pith_cli
  PRIVATE absl::str_format absl::strings)

# The commands that make one call per input.
pith_library(pith_inputs
  SOURCES inputs/open_inputs.cc inputs/process.cc inputs/results_page.cc why/why.cc
          explain/explain.cc
  PUBLIC pith_cli pith_html
  PRIVATE absl::strings nlohmann_json::nlohmann_json)

add_subdirectory(evaluate)
add_subdirectory(audit)

pith_executable(pith
  SOURCES command_line.cc commands.cc main.cc
          flags/credential_flags.cc flags/file_flags.cc flags/flag_section.cc flags/input_flags.cc
          flags/request_flags.cc flags/study_flags.cc flags/task_flags.cc
          audit/audit_flags.cc evaluate/evaluate_flags.cc
          explain/explain_flags.cc manage/manage_flags.cc train/train_flags.cc why/why_flags.cc
  PRIVATE pith_audit pith_cli pith_evaluate pith_inputs absl::strings CLI11::CLI11)
target_compile_definitions(pith PRIVATE PITH_VERSION="${PROJECT_VERSION}")
# Parsing flags takes no time, and optimising CLI11 takes much.
target_compile_options(pith PRIVATE -O0)
set_target_properties(pith PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
