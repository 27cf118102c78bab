// Carries a Call over gRPC's callback API.
#pragma once

#include <functional>

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include "server/explain/call.h"
#include "server/rpc/admission.h"
#include "server/rpc/gate.h"

namespace pith::server {

struct Entrance {
  const Gate& gate;
  Admission& calls;
};

// Both refuse the call at once if `entrance` does, and otherwise pass it to `start`, which must
// not block. The call stays admitted until it ends or is cancelled. The reactors delete
// themselves.
grpc::ServerUnaryReactor* StartUnaryCall(grpc::CallbackServerContext& context,
                                         grpc::ByteBuffer& reply, const Entrance& entrance,
                                         const std::function<void(Call&)>& start);
grpc::ServerWriteReactor<grpc::ByteBuffer>* StartStreamCall(
    grpc::CallbackServerContext& context, const Entrance& entrance,
    const std::function<void(Call&)>& start);

}  // namespace pith::server
