#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "server/models/model_manager.h"

namespace pith::server {

// `models` must outlive the gRPC server.
std::unique_ptr<grpc::Service> MakeModelService(ModelManager& models);

}  // namespace pith::server
