pith_library(pith_client
  SOURCES src/address.cc src/client.cc src/client_impl.cc src/download_folder.cc src/errors.cc
          src/model_calls.cc src/replicas.cc src/train_calls.cc src/transport.cc
  PUBLIC pith_proto absl::any_invocable absl::function_ref absl::status absl::statusor absl::time
  PRIVATE absl::cleanup absl::cord absl::strings Threads::Threads)
target_include_directories(pith_client PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(pith_client PUBLIC cxx_std_20)
set_target_properties(pith_client PROPERTIES EXPORT_NAME client POSITION_INDEPENDENT_CODE ON)
add_library(Pith::client ALIAS pith_client)

if(PITH_BUILD_COMMAND)
  add_subdirectory(command)
  # Built here so that they are linted. Users build them as a project of their own.
  pith_executable(example_why SOURCES example/why.cc PRIVATE pith_client)
  pith_executable(example SOURCES example/explain.cc PRIVATE pith_client)
  set_target_properties(example_why example PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
