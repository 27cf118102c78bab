find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Test programs stay out of bin/, and are not worth the optimiser's time.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_compile_options(-O0)

# pith_test(NAME SOURCES files... [PRIVATE libraries...])
function(pith_test name)
  pith_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  # Tests run side by side, and OpenMP teams that spin while they wait slow each other many times.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 300 ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

add_subdirectory(client)
if(PITH_BUILD_SERVER)
  add_subdirectory(support)
  if(PITH_HAS_NVCC AND EXISTS ${torch_lib_dir}/libtorch_cuda.so)
    add_subdirectory(support/cuda_stand_in)
  endif()
  add_subdirectory(core/base)
  add_subdirectory(core/text)
  add_subdirectory(core/explain)
  add_subdirectory(core/schedule)
  add_subdirectory(core/checkpoint)
  add_subdirectory(core/hub)
  add_subdirectory(core/model)
  add_subdirectory(core/train)
  add_subdirectory(server)
endif()

# scripts/fuzz builds these elsewhere. This target is never built: it gives their flags to the linter.
if(PITH_BUILD_SERVER)
  file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzzer.cc)
  add_library(fuzzer_sources OBJECT EXCLUDE_FROM_ALL ${fuzzers})
  target_link_libraries(fuzzer_sources PRIVATE pith_base)
  pith_configure_target(fuzzer_sources)
  set_target_properties(fuzzer_sources PROPERTIES UNITY_BUILD OFF)
endif()
