pith_library(pith_evaluate
  SOURCES bootstrap.cc call.cc comparison.cc curves.cc evaluate.cc importances.cc journal.cc
          labels.cc method_calls.cc method_summary.cc methods.cc results_json.cc robustness.cc
          robustness_summary.cc runner.cc study.cc terminal.cc
          report_methods.cc report_parts.cc report_robustness.cc
  PUBLIC pith_cli
  PRIVATE pith_html absl::int128 absl::str_format absl::strings nlohmann_json::nlohmann_json)
