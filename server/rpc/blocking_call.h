#pragma once

#include <new>

#include <grpcpp/support/sync_stream.h>

#include "core/base/error.h"
#include "server/rpc/admission.h"
#include "server/rpc/gate.h"
#include "server/rpc/grpc_status.h"

namespace pith::server {

// Runs the methods of a service that have a gRPC thread to themselves. They use gRPC's streamed
// forms, in which a method reads its own request, so that a refused call is never parsed.
class BlockingCalls {
 public:
  explicit BlockingCalls(const Gate& gate) : gate_(gate) {}

  // If the caller has `right`, runs `handle`, which returns an absl::Status. It takes the request
  // and the response of a unary method, the request of one that streams replies, and else nothing.
  template <typename Stream, typename Handle>
  grpc::Status Answer(const grpc::ServerContext* context, Stream* stream, Right right,
                      const Handle& handle) const {
    return Guard(*context, right, [&] { return Run(*stream, handle); });
  }

  // The same for a method that needs the right to manage, and may hold its thread for long, so that
  // `admission` bounds the threads.
  template <typename Stream, typename Handle>
  grpc::Status Answer(const grpc::ServerContext* context, Stream* stream, Admission& admission,
                      const Handle& handle) const {
    return Guard(*context, Right::kManage, [&]() -> absl::Status {
      const absl::StatusOr<Admission::Ticket> ticket = admission.Admit(/*caller=*/"");
      return ticket.ok() ? Run(*stream, handle) : ticket.status();
    });
  }

 private:
  template <typename Work>
  grpc::Status Guard(const grpc::ServerContext& context, Right right, const Work& work) const {
    try {
      const absl::Status allowed = gate_.Enter(context, right).status();
      return ToGrpc(allowed.ok() ? work() : allowed);
    } catch (const std::bad_alloc&) {
      return ToGrpc(OutOfMemory());
    }
  }

  template <typename Request, typename Response, typename Handle>
  static absl::Status Run(grpc::ServerUnaryStreamer<Request, Response>& stream,
                          const Handle& handle) {
    Request request;
    if (!stream.Read(&request)) return MalformedRequest(Request::descriptor()->full_name());
    Response response;
    PITH_RETURN_IF_ERROR(handle(request, response));
    stream.Write(response);
    return absl::OkStatus();
  }

  template <typename Request, typename Response, typename Handle>
  static absl::Status Run(grpc::ServerSplitStreamer<Request, Response>& stream,
                          const Handle& handle) {
    Request request;
    if (!stream.Read(&request)) return MalformedRequest(Request::descriptor()->full_name());
    return handle(request);
  }

  template <typename Request, typename Handle>
  static absl::Status Run(grpc::ServerReader<Request>& /*stream*/, const Handle& handle) {
    return handle();
  }

  const Gate& gate_;
};

template <typename Request, typename Response>
using Unary = grpc::ServerUnaryStreamer<Request, Response>;

}  // namespace pith::server
