#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "server/admission.h"
#include "server/explain/handlers.h"

namespace pith::server {

// Every method passes `admission` and is then parsed and tokenized on the engine's pool, off gRPC's
// threads. `admission` and the engine's parts must outlive the gRPC server.
std::unique_ptr<grpc::Service> MakeExplainService(const Engine& engine, Admission& admission);

}  // namespace pith::server
