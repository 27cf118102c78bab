#pragma once

#include <string>

#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>

#include "server/rpc/blocking_call.h"
#include "server/rpc/metrics.h"

namespace pith::server {

// Gives every call of Pith's own services a request id, which its trailing metadata carries, and
// counts and times it however it ends. With `log`, each also gets a line in the log. Reflection
// counts as one of `calls`. That and `metrics` must outlive the server.
void RecordCalls(grpc::ServerBuilder& builder, BlockingCalls& calls, Metrics& metrics, bool log);

std::string RequestIdOf(const grpc::ServerContextBase& context);

}  // namespace pith::server
