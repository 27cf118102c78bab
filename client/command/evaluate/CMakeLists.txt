pith_library(pith_evaluate
  SOURCES statistics/bootstrap.cc statistics/comparison.cc statistics/curves.cc
          study/call.cc study/folder.cc study/importances.cc study/journal.cc study/labels.cc
          study/runner.cc study/study.cc
          experiments/agreement.cc experiments/method_calls.cc experiments/method_summary.cc
          experiments/methods.cc experiments/robustness.cc experiments/robustness_summary.cc
          report/report_agreement.cc report/report_methods.cc report/report_parts.cc
          report/report_robustness.cc report/results_json.cc report/tables.cc evaluate.cc
  PUBLIC pith_cli
  PRIVATE pith_html absl::int128 absl::str_format absl::strings nlohmann_json::nlohmann_json)
