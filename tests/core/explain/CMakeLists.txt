pith_test(explain_test
  SOURCES metric_test.cc search_test.cc
          methods/anchors_test.cc methods/drafted_test.cc methods/early_stopping_test.cc
          methods/every_method_test.cc methods/gradient_methods_test.cc methods/guide_test.cc
          methods/guided_search_test.cc methods/ranked_first_test.cc methods/smallest_set_test.cc
          methods/surrogate_methods_test.cc why/why_test.cc
  PRIVATE pith_explain absl::flat_hash_set Eigen3::Eigen)

# A program of its own, since it replaces malloc().
pith_test(memory_test SOURCES memory_test.cc PRIVATE pith_explain)

# Driven by methods/lime_test.py.
pith_executable(lime_tool SOURCES methods/lime_tool.cc PRIVATE pith_explain)
