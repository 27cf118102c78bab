#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "server/registry.h"

namespace pith::server {

// Its calls are answered even when the server is full. `registry` must outlive the gRPC server.
std::unique_ptr<grpc::Service> MakeModelService(const Registry& registry,
                                                const model::Device& device);

}  // namespace pith::server
