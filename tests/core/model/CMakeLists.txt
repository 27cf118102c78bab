pith_test(model_test SOURCES forward_test.cc PRIVATE pith_test_support pith_libtorch)
