#include "server/rpc/blocking_call.h"

#include <algorithm>

#include "server/rpc/grpc_status.h"
#include "server/rpc/message_bytes.h"
#include "server/rpc/watchdog.h"

namespace pith::server {

absl::StatusOr<bool> BlockingCall::Read(google::protobuf::Message& message) {
  grpc::ByteBuffer buffer;
  Watchdog watchdog(context_);
  watchdog.Start(calls_.patience, large_requests_ ? kMaxMessageBytes : 0);
  if (!stream_.Read(&buffer)) return false;
  watchdog.Stop();

  // The threads bound the small ones, so a server that is short of memory can still be managed.
  const auto size = static_cast<std::int64_t>(buffer.Length());
  if (size <= kSmallRequestBytes) return message.ParseFromString(TakeBytes(buffer));

  // Few messages come near the most, so it is no ground for refusing one on an idle server.
  const std::int64_t room = calls_.memory.caller_limit() - work_bytes_;
  message_bytes_ = std::clamp(room, size, kMostParsedPerByte * size);
  PITH_RETURN_IF_ERROR(Reserve(work_bytes_));
  if (!message.ParseFromString(TakeBytes(buffer))) return false;
  message_bytes_ = static_cast<std::int64_t>(message.SpaceUsedLong());
  PITH_RETURN_IF_ERROR(Reserve(work_bytes_));
  return true;
}

absl::Status BlockingCall::Reserve(std::int64_t bytes) {
  work_bytes_ = bytes;
  return calls_.memory.Exchange(memory_, caller_, message_bytes_ + work_bytes_);
}

absl::Status BlockingCall::ReadRequest(google::protobuf::Message& request) {
  PITH_ASSIGN_OR_RETURN(const bool read, Read(request));
  if (read) return absl::OkStatus();
  return cancelled() ? CallCancelled() : MalformedRequest(request.GetTypeName());
}

bool BlockingCall::Write(const google::protobuf::Message& message) {
  const grpc::ByteBuffer buffer = Serialize(message);
  Watchdog watchdog(context_);
  watchdog.Start(calls_.patience, buffer.Length());
  return stream_.Write(buffer);
}

Interruption BlockingCall::interruption() const {
  return [this] {
    if (calls_.gate.closed()) return ServerStopping();
    return cancelled() ? CallCancelled() : absl::OkStatus();
  };
}

}  // namespace pith::server
