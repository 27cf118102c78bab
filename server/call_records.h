#pragma once

#include <grpcpp/server_builder.h>

#include "server/metrics.h"

namespace pith::server {

// Has the server that `builder` makes count and time every call to a pith.v1 method.
void RecordCalls(grpc::ServerBuilder& builder, Metrics& metrics);

}  // namespace pith::server
