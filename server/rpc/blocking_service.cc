#include "server/rpc/blocking_service.h"

#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/support/method_handler.h>

#include "server/rpc/grpc_status.h"

namespace pith::server {

void BlockingService::AddStream(const Method& method,
                                std::function<absl::Status(BlockingCall&)> handle) {
  const auto answer = [this, method, handle = std::move(handle)](BlockingService* /*service*/,
                                                                 grpc::ServerContext* context,
                                                                 BlockingCall::Stream* stream) {
    return ToGrpc(Catching([&]() -> absl::Status {
      PITH_ASSIGN_OR_RETURN(const std::string caller, calls_.gate.Enter(*context, method.right));
      PITH_ASSIGN_OR_RETURN(const Admission::Ticket thread, method.threads.Admit(caller));
      PITH_RETURN_IF_ERROR(disabled_);
      BlockingCall call(calls_, *context, *stream, caller, method.large_requests);
      return handle(call);
    }));
  };
  // As gRPC's generated code does it.
  namespace internal = grpc::internal;
  AddMethod(new internal::RpcServiceMethod(
      paths_.emplace_back(Cat("/", name_, "/", method.name)).c_str(),
      internal::RpcMethod::BIDI_STREAMING,
      new internal::BidiStreamingHandler<BlockingService, grpc::ByteBuffer, grpc::ByteBuffer>(
          answer, this)));
}

}  // namespace pith::server
