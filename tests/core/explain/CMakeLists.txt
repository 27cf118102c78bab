pith_test(explain_test
  SOURCES anchors_test.cc early_stopping_test.cc every_method_test.cc gradient_methods_test.cc
          guided_search_test.cc metric_test.cc search_test.cc smallest_set_test.cc
          surrogate_methods_test.cc
  PRIVATE pith_explain absl::flat_hash_set Eigen3::Eigen)

# Driven by lime_test.py.
pith_executable(lime_tool SOURCES lime_tool.cc PRIVATE pith_explain)
