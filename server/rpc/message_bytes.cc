#include "server/rpc/message_bytes.h"

#include <stdexcept>
#include <vector>

namespace pith::server {

// The slice takes the string over, since gRPC aborts if it cannot allocate a copy.
grpc::ByteBuffer Serialize(const google::protobuf::MessageLite& message) {
  auto* const bytes = new std::string(message.SerializeAsString());
  const grpc::Slice slice(
      bytes->data(), bytes->size(), [](void* owner) { delete static_cast<std::string*>(owner); },
      bytes);
  return {&slice, 1};
}

std::string TakeBytes(grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  if (const grpc::Status status = buffer.Dump(&slices); !status.ok()) {
    throw std::runtime_error(status.error_message());
  }
  std::string bytes;
  bytes.reserve(buffer.Length());
  buffer.Clear();
  for (const grpc::Slice& slice : slices) {
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return bytes;
}

}  // namespace pith::server
