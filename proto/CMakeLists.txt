set(protos
    pith/v1/common.proto
    pith/v1/explain.proto
    pith/v1/model.proto
    pith/v1/train.proto
    pith/v1/training.proto
    pith/wire/error_details.proto)

set(generated "")
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${CMAKE_CURRENT_BINARY_DIR}/${proto})
  list(APPEND generated ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
endforeach()

add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc --proto_path=. --proto_path=${Protobuf_INCLUDE_DIR}
          --cpp_out=${CMAKE_CURRENT_BINARY_DIR} --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${protos}
  DEPENDS ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating protobuf and gRPC code")

add_library(pith_proto STATIC ${generated})
target_include_directories(pith_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(pith_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)
set_target_properties(pith_proto PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                      EXPORT_NAME proto POSITION_INDEPENDENT_CODE ON)
# The service files repeat the same heavy headers, so they compile as one.
list(FILTER generated INCLUDE REGEX "\\.grpc\\.pb\\.cc$")
set_source_files_properties(${generated} PROPERTIES UNITY_GROUP services)
