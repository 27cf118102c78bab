// Messages to and from gRPC's buffers, for methods that read and write their own.
#pragma once

#include <string>

#include <google/protobuf/message_lite.h>
#include <grpcpp/support/byte_buffer.h>

namespace pith::server {

grpc::ByteBuffer Serialize(const google::protobuf::MessageLite& message);

// Empties `buffer`, since gRPC's limit on its buffers is for messages on their way in.
std::string TakeBytes(grpc::ByteBuffer& buffer);

}  // namespace pith::server
