# Apart from the rest, so that its tests need no LibTorch.
pith_library(pith_store
  SOURCES rpc/paging.cc
          store/database.cc store/job_store.cc store/model_store.cc store/state_dir.cc
          train/job_queue.cc
  PUBLIC pith_base pith_proto
  PRIVATE pith_hub SQLite::SQLite3 absl::cleanup)

set(page http/page/index.html http/page/style.css http/page/app.js http/page/answer.js http/page/api.js)
list(TRANSFORM page PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
string(JOIN "|" embedded ${page} ${CMAKE_CURRENT_BINARY_DIR}/api.binpb)
file(GLOB api_protos ${PROJECT_SOURCE_DIR}/proto/pith/v1/*.proto)
add_custom_command(
  OUTPUT embedded.cc
  BYPRODUCTS api.binpb
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}/proto
          --proto_path=${Protobuf_INCLUDE_DIR} --include_imports --include_source_info
          --descriptor_set_out=api.binpb pith/v1/explain.proto pith/v1/model.proto
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.cc -DFILES=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${page} ${api_protos} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)
# In a target of its own, so that changing the page compiles nothing else.
pith_library(pith_embedded SOURCES ${CMAKE_CURRENT_BINARY_DIR}/embedded.cc)
set_target_properties(pith_embedded PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)

# Apart from the rest, since Boost's headers are slow. It moves little data, so -O1 is enough.
pith_library(pith_http_listener
  SOURCES http/connection.cc http/http_listener.cc http/tls.cc
  PRIVATE pith_base Boost::headers OpenSSL::SSL absl::synchronization)
target_compile_options(pith_http_listener PRIVATE -O1)

pith_library(pith_server
  SOURCES app/server.cc
          explain/explain_handler.cc explain/explain_service.cc explain/reactor.cc explain/run.cc
          explain/score_handler.cc explain/tokenize_handler.cc explain/why_handler.cc
          explain/window_choice.cc
          explain/plan/explain_plan.cc explain/plan/masking.cc explain/plan/method_choice.cc
          explain/plan/plan.cc explain/plan/prepared_input.cc explain/plan/score_plan.cc
          explain/plan/preset.cc explain/plan/subject.cc explain/plan/why_plan.cc
          explain/reply/explain_reply.cc explain/reply/parts.cc explain/reply/score_reply.cc
          explain/reply/settings.cc explain/reply/why_reply.cc
          http/api_call.cc http/json_messages.cc http/json_writer.cc http/openapi.cc
          http/other_sites.cc http/responses.cc http/router.cc
          models/follower.cc models/language_models.cc models/model_loader.cc
          models/model_manager.cc models/model_service.cc models/record.cc models/registry.cc
          models/sources.cc models/warm_up.cc
          request/enums.cc request/request_fields.cc request/task.cc request/task_labels.cc
          request/tokenized_input.cc
          rpc/admission.cc rpc/blocking_call.cc rpc/blocking_service.cc rpc/call_log.cc
          rpc/call_records.cc rpc/credentials.cc rpc/gate.cc rpc/grpc_status.cc rpc/keys.cc
          rpc/listener.cc rpc/message_bytes.cc rpc/metrics.cc rpc/model_series.cc
          rpc/secret_watch.cc rpc/setting_lines.cc rpc/watchdog.cc
          train/base_copy.cc train/base_files.cc train/examples.cc train/head.cc train/job_plan.cc
          train/job_runner.cc train/kill_guard.cc train/labels.cc train/settings.cc train/submit.cc
          train/train_service.cc train/upload.cc train/warnings.cc
  PUBLIC pith_model pith_proto
  PRIVATE pith_checkpoint pith_embedded pith_http_listener pith_hub pith_store pith_train
          CURL::libcurl gRPC::grpc gRPC::grpc++_reflection OpenSSL::Crypto prometheus-cpp::pull
          absl::cleanup)

# Apart from the program, which the tests also link against a stand-in for CUDA.
add_library(pith_server_main OBJECT app/check.cc app/flag_sources.cc app/flags.cc app/logging.cc
                                    app/owner.cc main.cc)
target_link_libraries(pith_server_main PRIVATE pith_server pith_hub CLI11::CLI11)
# One object library does not pass on another's objects by linking it.
target_sources(pith_server_main INTERFACE $<TARGET_OBJECTS:pith_standard_protos>)
pith_configure_target(pith_server_main)
target_compile_definitions(pith_server_main PRIVATE PITH_VERSION="${PROJECT_VERSION}")
target_compile_options(pith_server_main PRIVATE -O0)  # It only parses flags and prints.

add_executable(pith-server)
target_link_libraries(pith-server PRIVATE pith_server_main)
