#pragma once

#include <string>

#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>

#include "server/rpc/blocking_call.h"
#include "server/rpc/call_log.h"

namespace pith::server {

// Gives every call of Pith's own services a request id, which its trailing metadata carries, and
// records it however it ends. Reflection counts as one of `calls`. That and `log` must outlive the
// server.
void RecordCalls(grpc::ServerBuilder& builder, BlockingCalls& calls, const CallLog& log);

std::string RequestIdOf(const grpc::ServerContextBase& context);

}  // namespace pith::server
