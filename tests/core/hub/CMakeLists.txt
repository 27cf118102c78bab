pith_test(hub_test SOURCES source_test.cc PRIVATE pith_hub)
