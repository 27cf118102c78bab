pith_library(pith_client
  SOURCES address.cc client.cc client_impl.cc download_folder.cc errors.cc model_calls.cc
          train_calls.cc transport.cc utf8.cc
  PUBLIC pith_proto absl::any_invocable absl::function_ref absl::status absl::statusor absl::time
  PRIVATE absl::cleanup absl::cord absl::strings Threads::Threads)
target_include_directories(pith_client PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

add_subdirectory(cli)
add_subdirectory(evaluate)
add_subdirectory(html)
