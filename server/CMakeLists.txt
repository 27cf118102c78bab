pith_library(pith_server
  SOURCES admission.cc call_metrics.cc enums.cc grpc_status.cc metrics.cc paging.cc
          request_fields.cc server.cc tokenized_input.cc
          explain/explain_handler.cc explain/explain_reply.cc explain/explain_service.cc
          explain/masking.cc explain/methods.cc explain/prepared_input.cc explain/problem_fields.cc
          explain/reactors.cc explain/replies.cc explain/score_handler.cc
          explain/tokenize_handler.cc explain/window_choice.cc
          models/language_models.cc models/model_loader.cc models/model_manager.cc
          models/model_service.cc models/record.cc models/registry.cc
          store/database.cc store/job_store.cc store/model_store.cc store/state_dir.cc
          train/examples.cc train/job_queue.cc train/job_runner.cc train/kill_guard.cc
          train/labels.cc train/settings.cc train/submit.cc train/train_service.cc
  PUBLIC pith_model pith_proto
  PRIVATE pith_checkpoint pith_train gRPC::grpc++_reflection prometheus-cpp::pull SQLite::SQLite3
          absl::cleanup)

pith_executable(pith-server
  SOURCES check.cc flags.cc main.cc
  PRIVATE pith_server pith_checkpoint pith_standard_protos CLI11::CLI11)
target_compile_definitions(pith-server PRIVATE PITH_VERSION="${PROJECT_VERSION}")
target_compile_options(pith-server PRIVATE -O0)  # It only parses flags and prints.
