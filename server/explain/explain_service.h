#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "server/explain/handlers.h"
#include "server/explain/reactor.h"

namespace pith::server {

// Every method passes `entrance` and is then parsed and tokenized on the engine's pool, off gRPC's
// threads. `entrance` and the engine's parts must outlive the gRPC server.
std::unique_ptr<grpc::Service> MakeExplainService(const Engine& engine, const Entrance& entrance);

}  // namespace pith::server
