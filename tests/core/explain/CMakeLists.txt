pith_test(explain_test SOURCES metric_test.cc search_test.cc PRIVATE pith_explain)
