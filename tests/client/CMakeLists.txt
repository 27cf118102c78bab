pith_test(client_test SOURCES src/client_test.cc PRIVATE pith_client)
pith_test(render_test SOURCES command/explain/render_test.cc PRIVATE pith_cli)
