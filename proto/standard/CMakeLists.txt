# Schemas that only the server's reflection service reads. An object library, because nothing refers
# to them and the linker would leave an archive out.
set(protos google/rpc/error_info.proto grpc/health/v1/health.proto)
list(TRANSFORM protos REPLACE "(.+)\\.proto$" "${CMAKE_CURRENT_BINARY_DIR}/\\1.pb.cc"
     OUTPUT_VARIABLE generated)

add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc --proto_path=. --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${protos}
  DEPENDS ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating the standard schemas")

add_library(pith_standard_protos OBJECT ${generated})
target_include_directories(pith_standard_protos SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pith_standard_protos PRIVATE protobuf::libprotobuf)
