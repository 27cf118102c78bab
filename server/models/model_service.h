#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "server/models/model_manager.h"
#include "server/rpc/blocking_call.h"

namespace pith::server {

// Both must outlive the gRPC server.
std::unique_ptr<grpc::Service> MakeModelService(BlockingCalls& calls, ModelManager& models);

}  // namespace pith::server
