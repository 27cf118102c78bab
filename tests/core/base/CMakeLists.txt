pith_test(base_test SOURCES base_test.cc PRIVATE pith_base)
