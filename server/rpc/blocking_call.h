#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include <absl/status/statusor.h>
#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/sync_stream.h>

#include "core/base/error.h"
#include "server/rpc/admission.h"
#include "server/rpc/gate.h"
#include "server/rpc/limits.h"

namespace pith::server {

// Lets one caller hold `calls` threads, and all callers twice as many.
inline Admission::Options ThreadsPerCaller(int calls) {
  return {.limit = 2 * calls, .caller_share = 0.5};
}

// What the calls that have a gRPC thread to themselves share. Thread-safe.
struct BlockingCalls {
  const Gate& gate;
  Admission& memory;
  // How long a small message may take to arrive or to leave.
  const std::chrono::duration<double> patience;
  // Apart, so that keys which may only explain cannot keep a manager out.
  Admission readers{ThreadsPerCaller(kMaxQuickCalls)};
  Admission managers{ThreadsPerCaller(kMaxQuickCalls)};
};

// One of those calls, once it has been admitted. It is cancelled if a message takes too long. Only
// for the call's own thread.
class BlockingCall {
 public:
  using Stream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

  // `large_requests` gives each request the time that the largest may take.
  BlockingCall(BlockingCalls& calls, const grpc::ServerContext& context, Stream& stream,
               std::string caller, bool large_requests)
      : calls_(calls),
        context_(context),
        stream_(stream),
        caller_(std::move(caller)),
        large_requests_(large_requests) {}

  // Admits the memory of the next message, and parses it. Returns false if there is none, or it is
  // not valid.
  absl::StatusOr<bool> Read(google::protobuf::Message& message);
  // The same for a call's only message, which must be there.
  absl::Status ReadRequest(google::protobuf::Message& request);
  // Returns false once the call has ended.
  bool Write(const google::protobuf::Message& message);

  // Admits the memory that the call needs besides its latest message, in place of the last amount.
  absl::Status Reserve(std::int64_t bytes);

  bool cancelled() const { return context_.IsCancelled(); }
  // Ends work that its caller has given up on, or that would hold up the server's stop.
  Interruption interruption() const;

 private:
  BlockingCalls& calls_;
  const grpc::ServerContext& context_;
  Stream& stream_;
  const std::string caller_;
  const bool large_requests_;
  std::int64_t message_bytes_ = 0;
  std::int64_t work_bytes_ = 0;
  Admission::Ticket memory_;  // For both.
};

}  // namespace pith::server
