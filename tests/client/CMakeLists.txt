pith_test(client_test SOURCES client_test.cc PRIVATE pith_client)
