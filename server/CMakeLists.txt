# Apart from the rest, so that its tests need no LibTorch.
pith_library(pith_store
  SOURCES paging.cc store/database.cc store/job_store.cc store/model_store.cc store/state_dir.cc
          train/job_queue.cc
  PUBLIC pith_base pith_proto
  PRIVATE pith_checkpoint SQLite::SQLite3 absl::cleanup)

pith_library(pith_server
  SOURCES access/admission.cc access/credentials.cc access/gate.cc access/keys.cc call_records.cc
          grpc_status.cc listener.cc metrics.cc server.cc setting_lines.cc
          explain/explain_handler.cc explain/explain_reply.cc explain/explain_service.cc
          explain/masking.cc explain/methods.cc explain/prepared_input.cc explain/problem_fields.cc
          explain/reactors.cc explain/replies.cc explain/score_handler.cc
          explain/tokenize_handler.cc explain/window_choice.cc enums.cc request_fields.cc
          tokenized_input.cc
          models/follower.cc models/language_models.cc models/model_loader.cc
          models/model_manager.cc models/model_service.cc models/record.cc models/registry.cc
          models/warm_up.cc
          train/examples.cc train/job_runner.cc train/kill_guard.cc train/labels.cc
          train/settings.cc train/submit.cc train/train_service.cc
  PUBLIC pith_model pith_proto
  PRIVATE pith_checkpoint pith_store pith_train gRPC::grpc++_reflection OpenSSL::Crypto
          prometheus-cpp::pull absl::cleanup)

# Apart from the program, which the tests also link against a stand-in for CUDA.
add_library(pith_server_main OBJECT check.cc flag_sources.cc flags.cc logging.cc main.cc)
target_link_libraries(pith_server_main PRIVATE pith_server pith_checkpoint pith_standard_protos
                                               CLI11::CLI11)
pith_configure_target(pith_server_main)
target_compile_definitions(pith_server_main PRIVATE PITH_VERSION="${PROJECT_VERSION}")
target_compile_options(pith_server_main PRIVATE -O0)  # It only parses flags and prints.

add_executable(pith-server)
target_link_libraries(pith-server PRIVATE pith_server_main)
