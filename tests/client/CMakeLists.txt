pith_test(client_test SOURCES client_test.cc PRIVATE pith_client)
pith_test(render_test SOURCES render_test.cc PRIVATE pith_cli)
