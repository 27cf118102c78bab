// Puts a Call on top of gRPC's callback API.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include "server/explain/call.h"
#include "server/rpc/admission.h"
#include "server/rpc/gate.h"

namespace pith::server {

struct Entrance {
  const Gate& gate;
  Admission& calls;
  Admission& memory;
  // How long a request may take to arrive, and a large reply to leave.
  std::chrono::duration<double> patience;
};

struct RpcMethod {
  std::string path;
  bool streams = false;  // Whether it may send updates before its reply.
  // Takes over a call and its request's bytes, which are counted in its memory. Must not block. If
  // it throws, it has left the call alone.
  std::function<void(Call&, std::string)> start;
};

using RawReactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

// Refuses the call at once if `entrance` does. Otherwise reads its request, and passes it to
// `method`. Both must outlive the call. The reactor deletes itself.
RawReactor* StartCall(grpc::CallbackServerContext& context, const Entrance& entrance,
                      const RpcMethod& method);

}  // namespace pith::server
