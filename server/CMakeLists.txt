pith_library(pith_server
  SOURCES admission.cc call_metrics.cc explain_handler.cc explain_service.cc grpc_status.cc
          metrics.cc model_loader.cc model_service.cc paging.cc prepared_input.cc reactors.cc
          registry.cc replies.cc request_fields.cc score_handler.cc server.cc tokenize_handler.cc
  PUBLIC pith_model pith_proto
  PRIVATE pith_checkpoint gRPC::grpc++_reflection prometheus-cpp::pull)

pith_executable(pith-server SOURCES flags.cc main.cc PRIVATE pith_server CLI11::CLI11)
set_source_files_properties(flags.cc PROPERTIES COMPILE_DEFINITIONS PITH_VERSION="${PROJECT_VERSION}")
