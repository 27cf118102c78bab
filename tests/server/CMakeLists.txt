pith_test(method_choice_test SOURCES explain/method_choice_test.cc PRIVATE pith_server)
pith_test(store_test SOURCES store/store_test.cc PRIVATE pith_store)

# Preloaded into the server by app/life_cycle_test.py.
add_library(failing_device MODULE app/failing_device.cc)
target_link_libraries(failing_device PRIVATE ${CMAKE_DL_LIBS})
pith_configure_target(failing_device)
